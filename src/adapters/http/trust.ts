import { readFileSync } from "node:fs";
import tls, { type SecureContext } from "node:tls";
import { HttpError } from "./error.ts";

/** Trusts `ca` beside all that Node trusts already. Made once, since it parses every root certificate. */
export function trusting(ca: string): SecureContext {
  if (!ca.includes("-----BEGIN CERTIFICATE-----")) {
    throw new HttpError("unsent", "was not called: tls.ca holds no PEM certificate");
  }
  return tls.createSecureContext({ ca: [...defaultCertificates(), ca] });
}

/** Naming any CA turns NODE_EXTRA_CA_CERTS off, and only Node 22.15 and later can list what it added. */
function defaultCertificates(): readonly string[] {
  const listed = (tls as { getCACertificates?: () => string[] }).getCACertificates?.();
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  if (listed || !extra) return listed ?? tls.rootCertificates;
  try {
    return [...tls.rootCertificates, readFileSync(extra, "utf8")];
  } catch {
    // Node has warned of the file at its start.
    return tls.rootCertificates;
  }
}
