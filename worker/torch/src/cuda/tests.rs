//! What can be checked of the GPU's half with no GPU.

use std::path::Path;
use std::process::Command;

use super::driver::Nvrtc;
use super::kernels::{NAMES, source};
use super::tables::Tables;
use crate::batch::{Batch, Span};
use crate::model::Config;

fn config(reference: &str) -> Config {
    Config::read(&Path::new("tests/references").join(reference)).unwrap()
}

/// NVRTC needs no driver. The one in PyTorch's Python environment is the one that we ship.
fn nvrtc() -> Nvrtc {
    let python = std::env::var_os("THINKCAP_PYTHON").expect("run this through make");
    let script = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
    let packages = Command::new(python).args(["-c", script]).output().unwrap().stdout;
    let folder = format!("{}/nvidia/cu13/lib", String::from_utf8(packages).unwrap());
    // SAFETY: the library is NVIDIA's. NVRTC opens it by name, and finds it only if it is loaded.
    let builtins =
        unsafe { libloading::Library::new(format!("{folder}/libnvrtc-builtins.so.13.0")) };
    std::mem::forget(builtins.unwrap());
    Nvrtc::open(&format!("{folder}/libnvrtc.so.13")).unwrap()
}

#[test]
fn every_kernel_compiles_for_an_a100_and_an_h100() {
    let small = config("llama");
    let large =
        Config { vocab: 151_936, width: 4096, mlp_width: 12_288, layers: 36, ..small.clone() };
    let qwen3_8b = Config { heads: 32, kv_heads: 8, head_width: 128, ..large };
    let nvrtc = nvrtc();
    for (config, capability) in [(&small, 80), (&qwen3_8b, 90)] {
        let code = nvrtc.compile(&source(config), capability).unwrap();
        for name in NAMES {
            let section = [b".text.", name.to_bytes_with_nul()].concat();
            assert!(code.windows(section.len()).any(|bytes| bytes == section), "{name:?}");
        }
    }
    assert!(nvrtc.compile(&(source(&small) + "broken"), 90).is_err());
}

#[test]
fn a_draft_that_fits_a_tile_reads_its_pages_once() {
    let config = Config { heads: 32, kv_heads: 8, ..config("llama") };
    let tables = |rows: usize| {
        let spans = vec![Span { rows: 0..rows, position: 3200, table: 0 }];
        let batch =
            Batch { tokens: vec![0; rows], spans, tables: vec![0; 101], ..Batch::default() };
        let Tables { words, parts, widest_tile, .. } = Tables::new(&config, &batch);
        let parts = words[parts.start..].chunks(4).take(parts.entries);
        (parts.map(|part| part[3] - part[2]).sum::<u32>(), widest_tile)
    };
    assert_eq!([1, 4, 5].map(tables), [(101, 4), (101, 16), (202, 16)]);
}
