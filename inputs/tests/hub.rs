//! The real hub.

use thinkcap_crds::Model;
use thinkcap_inputs::{ModelFiles, Places, fetch_model};

#[tokio::test]
async fn a_hub_model_has_the_digests_of_its_folder() {
    let places = Places::local("/".as_ref());
    let model =
        |source: &str| Model { name: "m".into(), source: source.into(), ..Model::default() };
    let on_hub = model("HuggingFaceTB/SmolLM2-135M-Instruct");
    let listed = fetch_model(&on_hub, Default::default(), false, &places).await.unwrap();
    let fetched = fetch_model(
        &on_hub,
        thinkcap_inputs::Revisions { model: listed.revision.as_deref(), ..Default::default() },
        true,
        &places,
    )
    .await
    .unwrap();
    assert!(fetched.weight_bytes > 250_000_000);
    assert_eq!(fetched, ModelFiles { weight_bytes: fetched.weight_bytes, ..listed.clone() });
    let folder = model(fetched.folder.to_str().unwrap());
    let hashed = fetch_model(&folder, Default::default(), true, &places).await.unwrap();
    assert_eq!(hashed.weights_digest, listed.weights_digest);
    assert_eq!(hashed.tokenizer_digest, listed.tokenizer_digest);
}
