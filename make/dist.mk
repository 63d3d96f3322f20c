# What a release is made of. The images are named for REGISTRY, and the packaged chart names them.
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
REGISTRY ?= localhost
DIST := dist
IMAGES ?= operator worker worker-cuda
ARCHIVE := thinkcap-$(VERSION)-linux-$(shell uname -m)
DIST_IMAGES = $(addprefix dist-image-,$(IMAGES))

.PHONY: dist dist-archive dist-chart images push

dist: build
	$(MAKE) dist-archive dist-chart images
	cp docs/budgetcampaign.schema.json $(DIST)
	cd $(DIST) && sha256sum *.tar.gz *.tgz *.json >SHA256SUMS

# It runs from wherever it is unpacked: the worker looks for libtorch in `lib`, beside `bin`.
dist-archive: $(addprefix target/context/,bin/thinkcap bin/thinkcap-worker bin/thinkcap-operator cpu)
	rm -rf target/$(ARCHIVE) && mkdir -p target/$(ARCHIVE) $(DIST)
	cp -r --parents LICENSE README.md docs examples tests/fixtures/mini/{README.md,model,*.jsonl} target/$(ARCHIVE)
	cp -rl target/context/bin target/$(ARCHIVE)/bin
	cp -rl target/context/cpu target/$(ARCHIVE)/lib
	ln -s thinkcap target/$(ARCHIVE)/bin/kubectl-thinkcap
	tar --create --gzip --file $(DIST)/$(ARCHIVE).tar.gz --owner=0 --group=0 --sort=name -C target $(ARCHIVE)

dist-chart: $(HELM)/installed
	rm -rf target/chart && mkdir -p target && cp -r charts/thinkcap target/chart && cp LICENSE target/chart
	sed -i -E 's|localhost(/thinkcap-[a-z-]+):.*|$(REGISTRY)\1:$(VERSION)|' target/chart/values.yaml
	$(HELM)/bin/helm package target/chart --version $(VERSION) --app-version $(VERSION) --destination $(DIST)

images: $(DIST_IMAGES)

dist-image-operator: target/context/bin/thinkcap-operator
dist-image-worker dist-image-worker-cuda: $(addprefix target/context/,bin/thinkcap-worker bin/thinkcap cpu)
dist-image-worker: target/context/python
dist-image-worker-cuda: target/context/cuda
dist-image-%: images/%.Containerfile
	command -v buildah >/dev/null || { $(call apt_install,buildah); }
	scripts/build_image.sh $< target/context $(REGISTRY)/thinkcap-$*:$(VERSION) $(DIST)/images/$*.tar \
	  $(if $(BASE),--build-arg BASE=$(BASE))

push:
	command -v skopeo >/dev/null || { $(call apt_install,skopeo); }
	for image in $(IMAGES); do \
	  skopeo copy docker-archive:$(DIST)/images/$$image.tar docker://$(REGISTRY)/thinkcap-$$image:$(VERSION); \
	done
