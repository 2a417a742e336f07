FROM node:24-slim AS libraries
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

# Dependencies first, so that an edit to the source reuses their layers.
FROM libraries AS build
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY scripts scripts
COPY tsconfig*.json ./
COPY src src
RUN node scripts/build.mjs

FROM node:24-slim
LABEL org.opencontainers.image.title="smokegate" org.opencontainers.image.licenses="Apache-2.0"
ENV NODE_ENV=production
WORKDIR /app
RUN ln -s /app/dist/smoke.js /usr/local/bin/smoke
COPY --from=libraries /app/node_modules node_modules
COPY package.json LICENSE ./
COPY cases cases
COPY --from=build /app/dist dist
# A number, because the kubelet cannot check runAsNonRoot against a name.
USER 1000:1000
ENTRYPOINT ["smoke"]
CMD ["--help"]
