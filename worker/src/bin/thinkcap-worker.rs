//! `thinkcap-worker`: one assignment in, records to the store, one report out.

fn main() -> std::process::ExitCode {
    thinkcap_worker::main(|folder, options| {
        Ok(Box::new(thinkcap_torch::TorchEngine::load(folder, options)?))
    })
}
