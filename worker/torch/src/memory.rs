//! How much memory there is, and how much of it the KV cache gets.

use std::path::Path;

use anyhow::{Context, Result};
use thinkcap_error::Permanent;

use crate::Options;
use crate::batch::PAGE;

/// Bytes of main memory that this process can still take, within every cgroup that it is in.
pub fn available() -> Result<usize> {
    let meminfo = std::fs::read_to_string("/proc/meminfo").context("cannot read /proc/meminfo")?;
    let machine =
        field(&meminfo, "MemAvailable:").context("/proc/meminfo has no MemAvailable")? * 1024;
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    Ok(machine.min(cgroup_room(Path::new("/sys/fs/cgroup"), &groups).unwrap_or(usize::MAX)))
}

/// The least room under any limit on the groups of `/proc/self/cgroup`, or on those above them.
/// Cached files do not count as used, because the kernel drops them first.
fn cgroup_room(mount: &Path, groups: &str) -> Option<usize> {
    let room = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, limit, used) = match controllers {
            "" => (mount.to_owned(), "memory.max", "anon"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes", "total_rss"),
            _ => return None,
        };
        let room_in = |group: &Path| {
            let read = |name: &str| std::fs::read_to_string(mount.join(group).join(name)).ok();
            let limit: usize = read(limit)?.trim().parse().ok()?;
            Some(limit.saturating_sub(
                read("memory.stat").and_then(|stat| field(&stat, used)).unwrap_or(0),
            ))
        };
        Path::new(group).ancestors().filter_map(room_in).min()
    };
    groups.lines().filter_map(room).min()
}

fn field(table: &str, name: &str) -> Option<usize> {
    table.split_whitespace().skip_while(|word| *word != name).nth(1)?.parse().ok()
}

/// A device's memory before the model is loaded, in bytes.
pub struct Budget {
    pub available: usize,
    /// The weights, and the work space of the largest batch.
    pub model: usize,
    pub page: usize,
    /// The share of the rest that the cache takes, unless the longest sequence needs more.
    pub share: f64,
    /// The most sequences that run at once.
    pub sequences: usize,
}

impl Budget {
    /// The size of the KV cache, in pages.
    pub fn pages(&self, options: &Options) -> Result<usize, Permanent> {
        let needed = options.longest.div_ceil(PAGE).max(1);
        let most = self.available.saturating_sub(self.model) / self.page;
        if needed > most {
            let gib = |bytes: usize| bytes as f64 / f64::from(1 << 30);
            return Err(Permanent(format!(
                "the model takes {:.2} GiB and one sequence of {} tokens takes {:.2} GiB more, but the {} has {:.2} GiB \
                 of memory free; give it more memory, or lower the largest budget",
                gib(self.model),
                options.longest,
                gib(needed * self.page),
                options.device,
                gib(self.available),
            )));
        }
        let useful = ((most as f64 * self.share) as usize).min(self.sequences * needed);
        let wanted = options.cache_tokens.map_or(useful, |tokens| tokens / PAGE);
        Ok(wanted.clamp(needed, most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    fn room(groups: &str, files: &[(&str, &str)]) -> Option<usize> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        cgroup_room(mount.path(), groups)
    }

    #[test]
    fn the_tightest_cgroup_decides_and_cached_files_do_not_count() {
        let files = [
            ("pod/worker/memory.max", "max\n"),
            ("pod/memory.max", "1000\n"),
            ("pod/memory.stat", "anon_thp 7\nanon 300\nfile 600\n"),
            ("memory.max", "900\n"),
        ];
        assert_eq!(room("0::/pod/worker\n", &files), Some(700));
        assert_eq!(room("0::/\n", &[("memory.max", "max\n")]), None);
    }

    #[test]
    fn a_version_1_limit_is_found_when_the_container_sees_its_group_as_the_root() {
        let files = [
            ("memory/memory.limit_in_bytes", "1000\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 250\n"),
        ];
        assert_eq!(room("5:cpu,cpuacct:/pods/a\n4:memory:/pods/a\n", &files), Some(750));
    }

    #[test]
    fn the_cache_grows_past_its_share_for_the_longest_sequence_but_never_past_the_memory() {
        let budget = Budget { available: 1100, model: 100, page: 10, share: 0.5, sequences: 8 };
        let pages = |longest| budget.pages(&Options::new(Device::Cpu, longest));
        assert_eq!([2, 10, 100].map(|needed| pages(needed * PAGE).unwrap()), [16, 50, 100]);
        assert!(
            pages(100 * PAGE + 1).unwrap_err().to_string().contains("one sequence of 3201 tokens")
        );
    }
}
