# Alpine's Rust links statically against musl, so the image needs no system.
FROM rust:1-alpine AS build
RUN apk add --no-cache ca-certificates musl-dev
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out && mkdir -p /out/lib/logweir

FROM scratch
COPY --from=build /out/bin/logweir /usr/bin/logweir
# For sinks and stores with TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build --chown=65532:65532 /out/lib /var/lib
# With this, data_dir defaults to /var/lib/logweir.
ENV XDG_STATE_HOME=/var/lib
USER 65532:65532
ENTRYPOINT ["/usr/bin/logweir"]
