import { describe, expect, it, vi } from "vitest";
import { client, failure, post, server } from "./support.ts";

async function setUp(idp: Parameters<typeof server>[0]) {
  const [provider, api] = await Promise.all([server(idp), server(() => ({}))]);
  const oauth2 = { tokenUrl: `${provider.url}/token`, clientId: "smoke", clientSecret: "s e:c", scope: "chat" };
  const onSecret = vi.fn();
  const http = client({ auth: { idp: { oauth2 } }, onSecret });
  return { provider, api, onSecret, send: (more = {}) => http.send(post(api.url, { auth: "idp", ...more })) };
}

describe("OAuth2 client credentials", () => {
  it("fetches one token for requests that are sent together", async () => {
    const { provider, api, onSecret, send } = await setUp(() => ({ access_token: "t1", expires_in: 3600 }));
    await Promise.all([send(), send(), send({ headers: { Authorization: "old" } })]);
    expect(provider.requests).toMatchObject([
      {
        body: "grant_type=client_credentials&scope=chat",
        headers: { authorization: `Basic ${btoa("smoke:s%20e%3Ac")}` },
      },
    ]);
    expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill("Bearer t1"));
    expect(onSecret).toHaveBeenCalledWith("t1");
  });

  it("renews a token that is about to expire", async () => {
    let issued = 0;
    const { api, send } = await setUp(() => ({ access_token: `t${++issued}`, expires_in: 0.0001 }));
    await send();
    await send();
    expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer t1", "Bearer t2"]);
  });

  it("moves the client's credentials to the body for a provider that wants them there", async () => {
    const { api, send } = await setUp(({ body }, response) =>
      new URLSearchParams(body).get("client_secret") === "s e:c"
        ? { access_token: "t" }
        : response.writeHead(401).end(),
    );
    await send();
    expect(api.requests[0]!.headers.authorization).toBe("Bearer t");
  });

  it.each([
    [401, '{"error":"invalid_client"}', "invalid_client"],
    [200, "<html>Sign in</html>", "no access_token"],
    [302, "", "answered 302"],
  ])("sends nothing when the provider answers %i %s", async (status, body, message) => {
    const { api, send } = await setUp((_, response) => response.writeHead(status).end(body));
    await expect(send()).rejects.toMatchObject(failure("unsent", message));
    expect(api.requests).toEqual([]);
  });

  it("stops waiting for a silent provider when the signal fires", async () => {
    const stop = new AbortController();
    const { send } = await setUp(() => stop.abort("stop"));
    await expect(send({ signal: stop.signal })).rejects.toBe("stop");
  });
});
