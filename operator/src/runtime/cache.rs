//! What the watches have seen, filed by campaign. Only our own objects are watched, and only their
//! digests are kept.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use futures::StreamExt;
use futures::future::join_all;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Event, Pod};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use thinkcap_crds::metadata;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use crate::observe::{Objects, Observed, Owner, RawCampaign, SeenEvent};

/// Objects are whole until they are digested, so a list is read a few at a time.
const PAGE: u32 = 50;

/// A namespace and a name.
pub type Key = (String, String);
/// A campaign's key, and its objects as they change. The channel closes when the last of them goes.
pub type Feed = (Key, watch::Receiver<Objects>);

/// The objects of one namespace, or of the whole cluster.
pub struct Cache {
    namespace: Option<String>,
    campaigns: Mutex<BTreeMap<Key, watch::Sender<Objects>>>,
    /// It has seen every campaign.
    pub is_listed: AtomicBool,
}

/// Selects the objects that the operator made.
pub fn ours() -> String {
    format!("{}={},{}", metadata::MANAGED_BY, metadata::MANAGER, metadata::CAMPAIGN)
}

pub fn api_in<K: Observed>(client: &Client, namespace: Option<&str>) -> Api<K> {
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}

impl Cache {
    pub fn new(namespace: Option<String>) -> Self {
        Self { namespace, campaigns: Mutex::default(), is_listed: AtomicBool::default() }
    }

    /// Starts the watches, and waits until each has listed its objects. Gives a feed for each
    /// campaign, now and as they come.
    pub async fn start(
        self: Arc<Self>,
        client: &Client,
    ) -> (JoinSet<()>, mpsc::UnboundedReceiver<Feed>) {
        let (feeds, new_feeds) = mpsc::unbounded_channel();
        let filer = Filer { cache: self, client: client.clone(), feeds };
        let mut watches = JoinSet::new();
        let all = watcher::Config::default().page_size(PAGE);
        let ours = all.clone().labels(&ours());
        join_all([
            filer.spawn::<RawCampaign>(&mut watches, all.clone()),
            filer.spawn::<ConfigMap>(&mut watches, ours.clone()),
            filer.spawn::<Job>(&mut watches, ours.clone()),
            filer.spawn::<Pod>(&mut watches, ours),
        ])
        .await;
        filer.cache.is_listed.store(true, Ordering::SeqCst);
        // Events have no labels. They are matched to campaigns by name, so they come second.
        let with = |reason| all.clone().fields(&format!("reason={reason}"));
        join_all(SeenEvent::REASONS.map(|reason| filer.spawn::<Event>(&mut watches, with(reason))))
            .await;
        (watches, new_feeds)
    }

    pub fn owners(&self) -> Vec<Arc<Owner>> {
        self.campaigns().values().filter_map(|objects| objects.borrow().owner().cloned()).collect()
    }

    fn campaigns(&self) -> MutexGuard<'_, BTreeMap<Key, watch::Sender<Objects>>> {
        self.campaigns.lock().expect("nothing panics while it holds the cache")
    }
}

/// What becomes of an object: its campaign's name and its digest, or nothing if it is gone.
type Filing<K> = Option<(String, <K as Observed>::Digest)>;

#[derive(Clone)]
struct Filer {
    cache: Arc<Cache>,
    client: Client,
    feeds: mpsc::UnboundedSender<Feed>,
}

impl Filer {
    fn spawn<K: Observed>(
        &self,
        watches: &mut JoinSet<()>,
        config: watcher::Config,
    ) -> oneshot::Receiver<()> {
        let (listed, is_listed) = oneshot::channel();
        watches.spawn(self.clone().follow::<K>(config, Some(listed)));
        is_listed
    }

    async fn follow<K: Observed>(
        self,
        config: watcher::Config,
        mut listed: Option<oneshot::Sender<()>>,
    ) {
        let api = api_in::<K>(&self.client, self.cache.namespace.as_deref());
        let mut events = watcher(api, config).default_backoff().boxed();
        let key = |object: &K| (object.namespace().unwrap_or_default(), object.name_any());
        // The campaign under which each object is filed.
        let mut filed = BTreeMap::<Key, String>::new();
        let mut list = BTreeMap::<Key, Filing<K>>::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Apply(object)) => {
                    self.file::<K>(&mut filed, [(key(&object), self.filing(object))]);
                }
                Ok(watcher::Event::Delete(object)) => {
                    self.file::<K>(&mut filed, [(key(&object), None)])
                }
                Ok(watcher::Event::Init) => {
                    list = filed.keys().map(|key| (key.clone(), None)).collect()
                }
                Ok(watcher::Event::InitApply(object)) => {
                    let key = key(&object);
                    list.extend(self.filing(object).map(|filing| (key, Some(filing))));
                }
                Ok(watcher::Event::InitDone) => {
                    self.file::<K>(&mut filed, std::mem::take(&mut list));
                    listed.take().map(|listed| listed.send(()));
                }
                Err(error) => tracing::warn!(kind = %K::kind(&()), %error, "a watch failed"),
            }
        }
    }

    fn filing<K: Observed>(&self, object: K) -> Filing<K> {
        let campaign = object.campaign(|| self.cache.owners())?;
        Some((campaign, object.digest()?))
    }

    /// Each campaign sees all of its changes at once, and so never half of a list.
    fn file<K: Observed>(
        &self,
        filed: &mut BTreeMap<Key, String>,
        changes: impl IntoIterator<Item = (Key, Filing<K>)>,
    ) {
        let mut by_campaign = BTreeMap::<Key, Vec<_>>::new();
        for ((namespace, name), filing) in changes {
            let key = (namespace.clone(), name.clone());
            let old = filed.remove(&key).map(|campaign| (campaign, None));
            filed.extend(filing.as_ref().map(|(campaign, _)| (key, campaign.clone())));
            let new = filing.map(|(campaign, digest)| (campaign, Some(Arc::new(digest))));
            for (campaign, digest) in old.into_iter().chain(new) {
                let edits = by_campaign.entry((namespace.clone(), campaign)).or_default();
                edits.push((name.clone(), digest));
            }
        }
        let mut campaigns = self.cache.campaigns();
        for (key, edits) in by_campaign {
            let objects = campaigns.entry(key.clone()).or_insert_with(|| {
                let (objects, feed) = watch::channel(Objects::default());
                // No one listens any more only when the operator is stopping.
                let _ = self.feeds.send((key.clone(), feed));
                objects
            });
            objects.send_modify(|objects| {
                for (name, digest) in edits {
                    match digest {
                        Some(digest) => K::of_kind(objects).insert(name, digest),
                        None => K::of_kind(objects).remove(&name),
                    };
                }
            });
            if objects.borrow().is_empty() {
                campaigns.remove(&key);
            }
        }
    }
}
