//! The chance that k of an item's samples give the right answer, counted over every choice of k.

/// An item's samples that gave one answer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Group {
    pub size: usize,
    pub right: usize,
}

/// The ways to choose 0, 1, … `most` of `n`.
fn choose(n: usize, most: usize) -> Vec<f64> {
    let mut ways = vec![1.0; most + 1];
    (1..=most).for_each(|k| ways[k] = ways[k - 1] * (n + 1).saturating_sub(k) as f64 / k as f64);
    ways
}

/// For each k, the chance that any of k samples is right. The ks rise.
pub(super) fn pass(samples: usize, right: usize, ks: &[usize]) -> Vec<f64> {
    let most = ks.last().copied().unwrap_or(0);
    let (all, wrong) = (choose(samples, most), choose(samples - right, most));
    ks.iter().map(|&k| 1.0 - wrong[k] / all[k]).collect()
}

/// For each k, the chance that the commonest answer among k samples is right. A tie is settled by
/// lot, and a sample in no group casts no vote. The ks rise.
pub(super) fn majority(samples: usize, groups: &[Group], ks: &[usize]) -> Vec<f64> {
    let abstaining = samples - groups.iter().map(|group| group.size).sum::<usize>();
    let all = choose(samples, ks.last().copied().unwrap_or(0));
    let mut groups = groups.to_vec();
    groups.sort_unstable_by_key(|group| group.size);
    let (mut chances, mut first) = (vec![0.0; ks.len()], 0);
    // Groups of one size win equally often.
    for alike in groups.chunk_by(|a, b| a.size == b.size) {
        let (size, right) = (alike[0].size, alike.iter().map(|group| group.right).sum::<usize>());
        if right > 0 {
            let others = groups.iter().enumerate().filter(|&(at, _)| at != first);
            let rivals: Vec<_> = others.map(|(_, group)| group.size).collect();
            for ((chance, wins), &k) in
                chances.iter_mut().zip(wins(size, &rivals, abstaining, ks)).zip(ks)
            {
                *chance += wins / all[k] * right as f64 / size as f64;
            }
        }
        first += alike.len();
    }
    chances
}

/// For each k, how many choices of k samples a group wins, with its share of those that it ties.
/// The rivals' sizes rise.
fn wins(size: usize, rivals: &[usize], abstaining: usize, ks: &[usize]) -> Vec<f64> {
    let most = ks.last().copied().unwrap_or(0);
    let mut wins = vec![0.0; ks.len()];
    for (votes, own) in choose(size, size.min(most)).into_iter().enumerate().skip(1) {
        // A smaller rival cannot reach so many votes, whichever of its samples are chosen.
        let (small, large) = rivals.split_at(rivals.partition_point(|&rival| rival < votes));
        let free = choose(abstaining + small.iter().sum::<usize>(), most - votes);
        let held = held_to(votes, large, most - votes);
        for (wins, k) in wins.iter_mut().zip(ks) {
            let Some(others) = k.checked_sub(votes) else { continue };
            let ways = held.iter().zip(free[..=others].iter().rev()).map(|(a, b)| a * b);
            *wins += own * ways.sum::<f64>();
        }
    }
    wins
}

/// The ways to choose 0, 1, … up to `room` samples from these rivals, none of which gets more than
/// `votes`. A choice in which t of them get exactly so many counts as 1 / (t + 1).
fn held_to(votes: usize, rivals: &[usize], room: usize) -> Vec<f64> {
    let most_ties = rivals.len().min(room / votes);
    let width = 1 + room.min(rivals.len() * (votes - 1));
    // By the number of rivals that tie, and then by the votes of the others.
    let mut ways = vec![0.0; (most_ties + 1) * width];
    ways[0] = 1.0;
    for &rival in rivals {
        let picks = choose(rival, votes);
        // Downwards, so that each entry is made from entries that this rival is not yet in.
        for at in (0..ways.len()).rev() {
            let fewer = (0..votes.min(at % width + 1)).map(|got| ways[at - got] * picks[got]);
            let tie = at.checked_sub(width).map_or(0.0, |below| ways[below] * picks[votes]);
            ways[at] = fewer.sum::<f64>() + tie;
        }
    }
    let mut totals = vec![0.0; 1 + room.min(rivals.len() * votes)];
    for (at, ways) in ways.into_iter().enumerate() {
        let (ties, rest) = (at / width, at % width);
        if let Some(total) = totals.get_mut(ties * votes + rest) {
            *total += ways / (ties + 1) as f64;
        }
    }
    totals
}
