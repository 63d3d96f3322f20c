//! `thinkcap-worker describe SOURCE`: what `thinkcap init` needs to know of a model, as JSON.

use std::path::Path;

use thinkcap_campaign::ModelTraits;
use thinkcap_crds::Model;
use thinkcap_inputs::{Places, fetch_model_settings};
use thinkcap_sampling::{ModelText, ThinkingFormat};

/// It reads only the model's small files.
pub fn describe(source: &str) -> anyhow::Result<()> {
    let model = Model { source: source.to_owned(), ..Model::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let folder = runtime.block_on(fetch_model_settings(&model, &Places::local(Path::new("."))))?;
    let text = ModelText::load(&folder, &model)?;
    let traits = ModelTraits {
        thinks: ThinkingFormat::seems_native(&text)?,
        context_length: text.settings.context_length(),
        needs_server: thinkcap_torch::check_config(&folder).is_err(),
    };
    println!("{}", serde_json::to_string(&traits)?);
    Ok(())
}
