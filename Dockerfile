FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
RUN pip install --no-cache-dir uv
COPY . /source
RUN uv venv /opt/meterwatch \
    && uv pip install --python /opt/meterwatch --no-cache --compile-bytecode /source

FROM base
COPY --from=build /opt/meterwatch /opt/meterwatch
RUN useradd --uid 10001 --create-home meterwatch
USER 10001
WORKDIR /home/meterwatch
ENV PATH=/opt/meterwatch/bin:$PATH PYTHONUNBUFFERED=1
# Compiles the engine into the user's cache, so that a new container need not.
RUN meterwatch demo --meters 2 --report demo.html > /dev/null && rm demo.html
EXPOSE 8000
ENTRYPOINT ["meterwatch"]
CMD ["worker"]
