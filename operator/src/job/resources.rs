//! The GPUs, CPU, memory and disk of the container that holds a model.

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::{JobBuilder, gpu_resource};

const MIB: u64 = 1 << 20;

impl JobBuilder<'_> {
    /// GPUs come from the model's `gpus` alone, because that is what the spend counts.
    pub(super) fn model_resources(self) -> ResourceRequirements {
        let given = self.model().and_then(|model| model.resources.as_ref());
        let mut resources = given.cloned().unwrap_or_else(|| self.default_resources());
        let (gpu, gpus) = (gpu_resource(self.spec), self.task.gpus(self.spec));
        resources.claims = None;
        for amounts in resources.requests.iter_mut().chain(&mut resources.limits) {
            amounts.retain(|name, _| name != gpu && !name.ends_with("/gpu"));
        }
        if gpus > 0 {
            let limits = resources.limits.get_or_insert_default();
            limits.insert(gpu.to_owned(), Quantity(gpus.to_string()));
        }
        resources
    }

    /// The chart's, with each request raised to what the weights need, as far as its limit allows.
    fn default_resources(self) -> ResourceRequirements {
        let mut resources = self.settings.worker.resources.clone();
        let Some(weights) = self.size.map(|size| size.weight_bytes.div_ceil(MIB)) else {
            return resources;
        };
        // Weights pass through memory as they load, and an engine takes a few gigabytes beside them.
        let memory = weights + weights / 4 + (4 * weights).min(4096);
        // A quarter of a core for each gigabyte, up to what loading and feeding a GPU can use.
        let mut needs = vec![
            ("cpu", format!("{}m", (weights / 4).min(8000))),
            ("memory", format!("{memory}Mi")),
        ];
        if self.store_claim().or(self.cache_claim()).is_none() {
            needs.push(("ephemeral-storage", format!("{}Mi", weights + weights / 10 + 64)));
        }
        for (name, need) in needs {
            let limit = resources.limits.as_ref().and_then(|limits| limits.get(name));
            let need = Quantity(need);
            let need = limit.filter(|limit| amount(limit) < amount(&need)).cloned().unwrap_or(need);
            let requests = resources.requests.get_or_insert_default();
            if requests.get(name).is_none_or(|request| amount(request) < amount(&need)) {
                requests.insert(name.to_owned(), need);
            }
        }
        resources
    }
}

/// A quantity such as `100m` or `2Gi`, as a number.
fn amount(Quantity(text): &Quantity) -> f64 {
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let base = if suffix.ends_with('i') { 1024_f64 } else { 1000.0 };
    let power = match suffix.chars().next() {
        Some('m') => -1,
        letter => letter
            .and_then(|letter| "KMGTPE".find(letter.to_ascii_uppercase()))
            .map_or(0, |at| at as i32 + 1),
    };
    number.parse::<f64>().unwrap_or(0.0) * base.powi(power)
}
