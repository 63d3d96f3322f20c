//! Which vector instructions the kernels use.

use std::sync::LazyLock;

/// Each level has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub enum Isa {
    Portable,
    /// With FMA.
    Avx2,
    Avx512,
    Avx512Bf16,
}

/// The best that this CPU has. PyTorch's `ATEN_CPU_CAPABILITY=avx2` holds it to AVX2.
pub static ISA: LazyLock<Isa> = LazyLock::new(|| {
    let held = std::env::var_os("ATEN_CPU_CAPABILITY").is_some_and(|most| most == "avx2");
    if held { detect().min(Isa::Avx2) } else { detect() }
});

fn detect() -> Isa {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return match (is_x86_feature_detected!("avx512bw"), is_x86_feature_detected!("avx512bf16"))
        {
            (true, true) => Isa::Avx512Bf16,
            (true, false) => Isa::Avx512,
            (false, _) => Isa::Avx2,
        };
    }
    Isa::Portable
}
