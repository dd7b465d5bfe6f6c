# Pushing the tag vVERSION publishes the image and both charts under this repository's name in
# GitHub's registry, and attaches the charts and the plain manifests to a release.
# The tests lint this workflow and run deploy/build-release. They cannot run the rest.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  GH_TOKEN: ${{ github.token }}

jobs:
  tests:
    uses: ./.github/workflows/ci.yaml

  names:
    runs-on: ubuntu-24.04
    outputs:
      repository: ${{ steps.names.outputs.repository }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - id: names
        run: |
          version=${GITHUB_REF_NAME#v}
          if ! grep -qxF "version = \"$version\"" Cargo.toml; then
            echo "::error::Cargo.toml does not have the version $version" && exit 1
          fi
          printf 'version=%s\nrepository=ghcr.io/%s\n' "$version" "${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  image:
    needs: [tests, names]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.names.outputs.repository }}:${{ needs.names.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - run: deploy/build-image --in-container --tag "$IMAGE"
      - run: docker run --rm "$IMAGE" --version
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: docker push "$IMAGE"

  publish:
    needs: [names, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REPOSITORY: ${{ needs.names.outputs.repository }}
      VERSION: ${{ needs.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: azure/setup-helm@v4
      - run: deploy/build-release "$REPOSITORY" dist
      - name: Join the images of both architectures
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$REPOSITORY:$VERSION" "$REPOSITORY:$VERSION"-{amd64,arm64}
      - name: Push the charts
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for chart in dist/*.tgz; do helm push "$chart" "oci://$REPOSITORY/charts"; done
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
