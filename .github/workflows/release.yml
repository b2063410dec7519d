name: Release

# A tag such as v0.1.0 makes a draft release, which a maintainer then publishes.
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DIST: cargo install --locked --debug cargo-dist@0.34.0

jobs:
  archives:
    strategy:
      matrix:
        include:
          # An older Linux, so that the binary runs on one.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04, wrapper: .ci/guided }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-apple-darwin, runner: macos-latest }
          - { target: x86_64-pc-windows-msvc, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - if: matrix.wrapper
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: |
          rustup toolchain install 1.95 --profile minimal --target ${{ matrix.target }}
          rustup default 1.95
          $DIST
      - run: |
          ${{ matrix.wrapper }} .ci/dist build --tag "$GITHUB_REF_NAME" --artifacts local --target ${{ matrix.target }} --output-format json >manifest.json
          # The installers take the archives' checksums from these.
          mv manifest.json target/distrib/${{ matrix.target }}-dist-manifest.json
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/distrib/*.tar.xz*
            target/distrib/*.zip*
            target/distrib/*-dist-manifest.json

  release:
    needs: archives
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: $DIST
      - uses: actions/download-artifact@v4
        with:
          path: target/distrib
          merge-multiple: true
      - run: .ci/dist build --tag "$GITHUB_REF_NAME" --artifacts global
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes target/distrib/{threadline*.*,sha256.sum}
        env:
          GH_TOKEN: ${{ github.token }}

  image:
    needs: archives
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker build --build-arg PROFILE=dist --tag "$image" .
          docker push "$image"
        env:
          TOKEN: ${{ github.token }}
