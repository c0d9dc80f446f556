# A `groundlens-otel serve` replica, with the default model inside so that it starts without a network.
FROM python:3.13.7-slim-bookworm

COPY . /source
RUN pip install --no-cache-dir /source && useradd --create-home --uid 10001 groundlens

USER 10001
ENV HOME=/home/groundlens
RUN groundlens-otel download

EXPOSE 4317 4318
HEALTHCHECK --interval=5s --start-period=60s \
    CMD ["python", "-c", "from http.client import HTTPConnection; c = HTTPConnection('127.0.0.1', 4318); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["groundlens-otel"]
CMD ["serve", "--host=0.0.0.0"]
