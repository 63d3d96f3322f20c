//! libtorch's CUDA half, and the few calls of NVRTC and the driver that compile and launch our
//! kernels.
//!
//! Kernels run on the default stream of the primary context, as libtorch's own work does, so they
//! need no synchronising with it.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;

type Handle = *mut c_void;

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// Declares a library's functions, each of which returns zero on success.
macro_rules! functions {
    ($api:ident { $(fn $name:ident($($parameter:ty),*);)* }) => {
        #[expect(non_snake_case, reason = "these are the library's names")]
        pub(super) struct $api {
            $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
            _library: Library,
        }

        impl $api {
            pub(super) fn open(file: &str) -> Result<Self, libloading::Error> {
                // SAFETY: the library is NVIDIA's, and the declarations are those of its header.
                unsafe {
                    let library = Library::new(file)?;
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

functions!(Cuda {
    fn cuGetErrorString(c_int, *mut *const c_char);
    fn cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    fn cuMemGetInfo_v2(*mut usize, *mut usize);
    fn cuModuleLoadData(*mut Handle, *const u8);
    fn cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    fn cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u64, Handle);
});

functions!(Nvrtc {
    fn nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, c_int, Handle, Handle);
    fn nvrtcCompileProgram(Handle, c_int, *const *const c_char);
    fn nvrtcGetProgramLogSize(Handle, *mut usize);
    fn nvrtcGetProgramLog(Handle, *mut u8);
    fn nvrtcGetCUBINSize(Handle, *mut usize);
    fn nvrtcGetCUBIN(Handle, *mut u8);
    fn nvrtcDestroyProgram(*mut Handle);
});

pub struct Driver {
    cuda: Cuda,
    nvrtc: Nvrtc,
}

/// The driver, or why no GPU can be used.
pub static DRIVER: LazyLock<Result<Driver, String>> =
    LazyLock::new(|| Driver::open().map_err(|error| format!("{error:#}")));

/// A compiled kernel, which lives as long as the process.
pub struct Kernel(Handle);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Kernel {}

impl Driver {
    fn open() -> Result<Self> {
        let cuda = Cuda::open("libcuda.so.1")
            .context("NVIDIA's driver is not installed, or not mounted in the pod")?;
        Self::open_rest(cuda)
            .inspect_err(|error| tracing::warn!("NVIDIA's driver is here, but {error:#}"))
    }

    fn open_rest(cuda: Cuda) -> Result<Self> {
        // SAFETY: this is the other half of the libtorch that is linked. Opening it registers its
        // operators.
        let libtorch = unsafe { Library::new("libtorch_cuda.so") }.context(
            "libtorch lacks its CUDA libraries; use the CUDA image, or run `make libtorch-cuda`",
        )?;
        // The operators stay registered, so it must never be closed.
        std::mem::forget(libtorch);
        ensure!(
            tch::Cuda::is_available(),
            "CUDA shows no device, or the driver is older than CUDA 13 needs (580)"
        );
        // libtorch's own stub for NVRTC knows where that is.
        Ok(Self { cuda, nvrtc: Nvrtc::open("libcaffe2_nvrtc.so").context("libtorch lacks NVRTC")? })
    }

    fn check(&self, status: c_int) -> Result<()> {
        let mut text = c"an unknown error".as_ptr();
        // SAFETY: on success the driver points `text` at a static string.
        if status != 0 && unsafe { (self.cuda.cuGetErrorString)(status, &mut text) } == 0 {
            // SAFETY: as above.
            bail!("CUDA failed: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy());
        }
        ensure!(status == 0, "CUDA failed with code {status}");
        Ok(())
    }

    /// For example 90 for an H100.
    pub fn compute_capability(&self) -> Result<c_int> {
        let read = |attribute| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            self.check(unsafe { (self.cuda.cuDeviceGetAttribute)(&mut value, attribute, 0) })
                .map(|()| value)
        };
        Ok(10 * read(COMPUTE_CAPABILITY_MAJOR)? + read(COMPUTE_CAPABILITY_MINOR)?)
    }

    /// In bytes. libtorch must have used the GPU on this thread.
    pub fn free_memory(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes two sizes.
        self.check(unsafe { (self.cuda.cuMemGetInfo_v2)(&mut free, &mut total) })?;
        Ok(free)
    }

    /// Compiles `source` for this GPU, and returns the named kernels.
    pub fn compile<const N: usize>(&self, source: &str, names: [&CStr; N]) -> Result<[Kernel; N]> {
        let code = self.nvrtc.compile(source, self.compute_capability()?)?;
        let mut module = null_mut();
        // SAFETY: `code` is a whole cubin.
        self.check(unsafe { (self.cuda.cuModuleLoadData)(&mut module, code.as_ptr()) })?;
        let mut kernels = names.map(|_| Kernel(null_mut()));
        for (Kernel(handle), name) in kernels.iter_mut().zip(names) {
            // SAFETY: the module is loaded, and is never unloaded.
            self.check(unsafe { (self.cuda.cuModuleGetFunction)(handle, module, name.as_ptr()) })?;
        }
        Ok(kernels)
    }

    /// Each argument is an address on the GPU or a non-negative `int`.
    ///
    /// # Safety
    ///
    /// The arguments must be those that the kernel declares, and the memory as large as it expects.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        blocks: [usize; 3],
        threads: usize,
        arguments: &[u64],
    ) -> Result<()> {
        let places: Vec<_> = arguments.iter().map(std::ptr::from_ref).collect();
        let [x, y, z] = blocks.map(|count| count as c_uint);
        // SAFETY: the caller vouches for the arguments. An `int` is the low half of its
        // little-endian word.
        self.check(unsafe {
            (self.cuda.cuLaunchKernel)(
                kernel.0,
                x,
                y,
                z,
                threads as c_uint,
                1,
                1,
                0,
                null_mut(),
                places.as_ptr(),
                null_mut(),
            )
        })
    }
}

impl Nvrtc {
    pub(super) fn compile(&self, source: &str, capability: c_int) -> Result<Vec<u8>> {
        let (source, target) =
            (CString::new(source)?, CString::new(format!("-arch=sm_{capability}"))?);
        let (mut program, mut size) = (null_mut(), 0);
        // SAFETY: the strings outlive the program, and each output has the size that NVRTC asks
        // for.
        let (status, output) = unsafe {
            let status = (self.nvrtcCreateProgram)(
                &mut program,
                source.as_ptr(),
                null(),
                0,
                null_mut(),
                null_mut(),
            );
            ensure!(status == 0, "NVRTC did not start (code {status})");
            let options = [target.as_ptr(), c"-default-device".as_ptr()];
            let status = (self.nvrtcCompileProgram)(program, 2, options.as_ptr());
            let (measure, read) = match status {
                0 => (self.nvrtcGetCUBINSize, self.nvrtcGetCUBIN),
                _ => (self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog),
            };
            measure(program, &mut size);
            let mut output = vec![0; size];
            read(program, output.as_mut_ptr());
            (self.nvrtcDestroyProgram)(&mut program);
            (status, output)
        };
        ensure!(
            status == 0,
            "the kernels do not compile for this GPU: {}",
            String::from_utf8_lossy(&output)
        );
        Ok(output)
    }
}
