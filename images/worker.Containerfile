# The worker for CPUs and for server engines. Built by `make images`, which stages the context.
# BASE needs glibc, libstdc++ and CA certificates.
ARG BASE=gcr.io/distroless/cc-debian13
FROM ${BASE}
COPY cpu/ /usr/local/lib/
# The `code` grader runs programs with this Python.
COPY python/ /opt/python/
ENV PATH=/usr/local/bin THINKCAP_CODE_PYTHON=/opt/python/bin/python3
COPY bin/thinkcap-worker bin/thinkcap /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/thinkcap-worker"]
