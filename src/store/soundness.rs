//! What a run's calls give away about its servers: a model that changed, several hosts, or prompts that were cut.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::call::{Call, Prompt};
use crate::base::draw::digest;
use crate::model::Usage;
use crate::record::Role;

type Names = BTreeSet<String>;

#[derive(Debug, Default)]
pub(crate) struct Soundness {
    /// By model, and whether it was the counsellor: what the server called it.
    served_by: BTreeMap<(String, bool), Names>,
    hosts: BTreeMap<String, Names>,
    /// For unchecked calls, the bytes sent and the tokens counted in the latest of each conversation.
    latest: HashMap<u128, (usize, u64)>,
    /// By model, the unchecked calls that seem to have been cut.
    cut: BTreeMap<String, u64>,
    reasoners: Names,
}

fn listed(names: &Names) -> String {
    names.iter().take(5).map(String::as_str).collect::<Vec<_>>().join(" and ")
}

impl Soundness {
    pub(super) fn add(&mut self, call: &Call) {
        let is_counsellor = call.position.role == Role::Counsellor;
        self.served_by.entry((call.model.clone(), is_counsellor)).or_default().extend(call.reply.served_by.clone());
        if let Some(host) = &call.reply.host {
            self.hosts.entry(call.model.clone()).or_default().insert(host.clone());
        }
        if call.prompt == Prompt::Unchecked {
            self.look_for_a_cut(call);
        }
    }

    /// A server that silently drops old text counts no more tokens although the request has grown.
    fn look_for_a_cut(&mut self, call: &Call) {
        const FAR_TOO_MANY_BYTES_PER_TOKEN: u64 = 12;
        let at = &call.position;
        let Some(Usage { input, reasoning, .. }) = call.reply.usage.filter(|usage| usage.input > 0 && at.attempt == 0)
        else {
            return;
        };
        if reasoning > 0 {
            self.reasoners.insert(call.model.clone());
        }
        let before = self.latest.insert(digest(&(at.role, &at.subject, at.session, &at.step)), (call.sent, input));
        // A judge may see a sliding window, and reasoning may count in one prompt and not in the next.
        let may_fall = at.role == Role::Judge || self.reasoners.contains(&call.model);
        let stalled = before.is_some_and(|(sent, counted)| match may_fall {
            true => call.sent > sent + 400 && input == counted,
            false => call.sent > sent + 40 && input <= counted,
        });
        if stalled || call.sent > 4000 && input.saturating_mul(FAR_TOO_MANY_BYTES_PER_TOKEN) < call.sent as u64 {
            *self.cut.entry(call.model.clone()).or_default() += 1;
        }
    }

    /// What makes the results unsound.
    pub fn faults(&self) -> Vec<String> {
        let changed = self.served_by.iter().filter(|(_, names)| names.len() > 1);
        let changed = changed
            .map(|((model, _), names)| format!("{model} changed during the run: the server named {}.", listed(names)));
        let cut = self.cut.iter().map(|(model, calls)| {
            format!(
                "{model} counted too few prompt tokens in {calls} calls, so its server is probably dropping part of \
                 the conversation. Raise its context length and start a new run."
            )
        });
        Vec::from_iter(changed.chain(cut).collect::<Names>())
    }

    /// The patient and judge models that are not those of an earlier run. A counsellor's is meant to change.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let shared = self.served_by.iter().filter(|((_, is_counsellor), _)| !is_counsellor);
        let changed = shared.filter_map(|(key, now)| {
            let was = earlier.served_by.get(key).filter(|was| !was.is_empty() && !now.is_empty() && *was != now)?;
            Some(format!(
                "{} changed between the runs: the server named {}, and then {}.",
                key.0,
                listed(was),
                listed(now)
            ))
        });
        changed.collect()
    }

    /// What is worth knowing, and voids nothing.
    pub fn remarks(&self) -> Vec<String> {
        let spread = self.hosts.iter().filter(|(_, hosts)| hosts.len() > 1);
        let remark = |(model, hosts)| {
            format!(
                "{model} was run by {}, whose weights may differ. To pin one, set `provider` in its `params`.",
                listed(hosts)
            )
        };
        spread.map(remark).collect()
    }
}
