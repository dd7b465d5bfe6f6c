# Build it with deploy/build-image. With a Rust toolchain on Linux, that script compiles on the host
# and supplies the stage `binaries` itself, so the first two stages are skipped.

FROM docker.io/library/rust:1.95 AS build
COPY . /zabra
RUN /zabra/deploy/build-binaries /out

FROM scratch AS binaries
COPY --from=build /out/ /

FROM scratch
COPY --from=binaries /zabra /zabra-operator /bin/
ENV PATH=/bin
USER 65532:65532
ENTRYPOINT ["zabra"]
