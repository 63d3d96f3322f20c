# Container images. They hold the binaries that `make build` made, so their base needs a glibc at
# least as new as this machine's.
CONTEXT := target/context
TEST_IMAGES := target/images
TEST_BASE := localhost/thinkcap-base:test
CPU_LIBRARIES := torch/lib/lib{torch_cpu.so,c10.so,gomp.so.1} nvidia/cu13/lib/lib{cupti,cudart}.so.13 *.dist-info/licenses
CUDA_LIBRARIES := torch/lib/lib{torch_cuda,c10_cuda,torch_nvshmem,caffe2_nvrtc}.so nvidia/*/lib/*.so* nvidia_*.dist-info
BASE_LIBRARIES := {lib64,lib}/ld-linux*.so.? lib/*-linux-gnu/lib{c,m,dl,rt,util,pthread,gcc_s,stdc++,z}.so.?

# $(call stage,FOLDER,FILES) puts files of FOLDER under $@, at the same relative paths.
stage = rm -rf $@ && mkdir -p $@ && cd $(1) && cp -rL --parents $(2) $(abspath $@)

$(CONTEXT)/bin/%: $(BIN)/%
	mkdir -p $(@D)
	strip -o $@ $<

$(CONTEXT)/cpu: make/libtorch.mk make/images.mk | libtorch
	$(call stage,$(LIBTORCH)/..,$(CPU_LIBRARIES))

# The Python environment already holds the NVIDIA libraries that libtorch's CUDA half needs.
$(CONTEXT)/cuda: make/python.mk make/images.mk | python
	$(call stage,$(PYTHON_ENV)/lib/python*/site-packages,$(CUDA_LIBRARIES))

# The Python that the `code` grader runs programs with, without what only developers use.
$(CONTEXT)/python: make/graders.mk make/images.mk | code-python
	$(call stage,$(CODE_PYTHON),bin/python3 lib/python3.?? $$(ldd bin/python3 lib/python3.??/lib-dynload/*.so | sed -n 's|.* => .*/\.\./\(lib/\)\?\([^ /]*\) .*|lib/\2|p' | sort -u))
	cd $@/lib/python3.?? && rm -rf config-* ensurepip idlelib test tkinter turtledemo site-packages/{pip,setuptools,wheel}*
	find $@ -type d -name tests -prune -exec rm -r {} +
	strip $@/bin/python3

$(CONTEXT)/llamacpp: make/servers.mk | llamacpp
	$(call stage,$(LLAMACPP),bin/llama-server $$(ldd bin/llama-server | sed -n 's|.*/bin/\.\./\(lib/[^ ]*\).*|\1|p'))

$(CONTEXT)/base:
	shopt -s nullglob; $(call stage,/,$(BASE_LIBRARIES) etc/ssl/certs/ca-certificates.crt)

$(CONTEXT)/toolbox:
	mkdir -p $@/bin
	cp /bin/busybox $@/bin
	$@/bin/busybox --install $@/bin

OPERATOR_CONTEXT := $(CONTEXT)/bin/thinkcap-operator
WORKER_CONTEXT := $(CONTEXT)/bin/thinkcap-worker $(CONTEXT)/bin/thinkcap $(CONTEXT)/cpu $(CONTEXT)/python

$(TEST_IMAGES)/llamacpp.tar: $(TEST_IMAGES)/base.tar
$(TEST_IMAGES)/%.tar: tests/cluster/%.Containerfile $(CONTEXT)/%
	scripts/build_image.sh $< $(CONTEXT) localhost/thinkcap-$*:test $@

$(TEST_IMAGES)/operator.tar: $(OPERATOR_CONTEXT)
$(TEST_IMAGES)/worker.tar: $(WORKER_CONTEXT)
$(TEST_IMAGES)/operator.tar $(TEST_IMAGES)/worker.tar: $(TEST_IMAGES)/%.tar: images/%.Containerfile $(TEST_IMAGES)/base.tar
	scripts/build_image.sh $< $(CONTEXT) localhost/thinkcap-$*:test $@ --build-arg BASE=$(TEST_BASE)

.PHONY: test-images
test-images: $(foreach image,toolbox operator worker llamacpp,$(TEST_IMAGES)/$(image).tar)
