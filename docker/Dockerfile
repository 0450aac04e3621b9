# Build from the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t scanroom .
#   docker build -f docker/Dockerfile --target gpu -t scanroom-gpu .

FROM python:3.14-slim-trixie AS wheel
COPY . /source
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel /source

FROM python:3.14-slim-trixie AS base
# The fonts let reports print names in any script.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home scanroom \
    && install --directory --owner scanroom --mode 700 /data
COPY --from=wheel /wheel /wheel
ENV SCANROOM_DATA=/data
WORKDIR /home/scanroom
EXPOSE 8000
ENTRYPOINT ["scanroom"]
CMD ["--help"]

# The CUDA libraries come with TensorFlow's wheels; the host supplies only the driver.
FROM base AS gpu
RUN pip install --no-cache-dir "$(echo /wheel/*.whl)[scale,gpu,train]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER scanroom

FROM base AS cpu
RUN pip install --no-cache-dir "$(echo /wheel/*.whl)[scale]"
USER scanroom
