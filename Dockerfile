FROM python:3.11-slim AS build
COPY pyproject.toml requirements.lock README.md LICENSE /source/
COPY router /source/router
RUN python -m venv /opt/reach \
    && /opt/reach/bin/pip install --no-cache-dir --constraint /source/requirements.lock "/source[grpc,kafka,postgres,redis]"
# One request fetches the default encoder, so that a container starts without a network.
ENV HF_HOME=/opt/models
RUN /opt/reach/bin/reach init /tmp/project && /opt/reach/bin/reach route "show my tasks" --project /tmp/project

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home reach && install -d -o reach /project /project/.reach
COPY --from=build /opt/reach /opt/reach
COPY --from=build --chown=reach /opt/models /opt/models
ENV PATH=/opt/reach/bin:$PATH HF_HOME=/opt/models
USER 1000
WORKDIR /project
VOLUME /project/.reach
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
ENTRYPOINT ["reach"]
CMD ["serve", "--host", "0.0.0.0"]
