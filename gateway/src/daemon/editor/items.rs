//! Changes of single items: what `config/…` asks for.

use std::collections::BTreeMap;

use tracing::{error, warn};

use super::storing::unstored;
use super::{Editor, Job, payload};
use crate::config::{self, ConfigError};
use crate::daemon::answers::{Asker, Verdict};
use crate::daemon::builder::{Built, Fresh};
use crate::model::{Address, Content, Digest, Revision};
use crate::store::ledger::Desk;

/// Of the items that are not in force, so many are remembered: refused, waiting or removed ones.
const MOST_ABSENT: usize = 1_000;

/// What one item is to become.
struct Wish {
    /// None if it is to go.
    content: Option<Content>,
    payload: Option<Digest>,
    asker: Asker,
}

type Wishes = BTreeMap<Address, Wish>;

impl Editor {
    /// Makes one change of those among these requests that pass their checks, and answers each.
    pub(super) fn set_items(&mut self, jobs: Vec<Job>) -> anyhow::Result<()> {
        let (mut wishes, mut fresh, mut refused) = (Wishes::new(), Fresh::new(), Vec::new());
        let origin = match jobs.first() {
            None => return Ok(()),
            Some(Job { asker: Asker::Local(_), .. }) => "command",
            Some(Job { replayed: true, .. }) => "retained",
            Some(_) => "mqtt",
        };
        let (before, mut unnoted) = (self.desk.clone(), Vec::new());
        for Job { request, replayed, asker } in jobs {
            let digest = Digest::of(&request.payload);
            let address: Address = match request.levels["config/".len()..].parse() {
                Ok(address) => address,
                Err(cause) => {
                    unnoted.push((request.levels, Verdict::refused(cause).on(digest), asker));
                    continue;
                }
            };
            if let Asker::Mqtt(_) = asker {
                let received = &mut self.desk.items.entry(address.clone()).or_default().received;
                if received.replace(digest) == Some(digest) && replayed {
                    continue;
                }
            }
            let content = payload::content(&address, &request.payload, digest);
            let is_removal = matches!(content, Ok(None));
            let content = content.and_then(|content| self.check_removal(&address, content));
            let standing = self.desk.items.entry(address.clone()).or_default();
            standing.waiting = None;
            match content {
                Ok(content) => {
                    if let Some(Content::Component(_)) = content {
                        fresh.insert(digest, Vec::from(request.payload).into());
                    }
                    wishes.insert(address, Wish { content, payload: Some(digest), asker });
                }
                // On the desk, this would make an item of a mistyped name.
                Err(cause) if is_removal && standing.answer.is_empty() => {
                    unnoted.push((request.levels, Verdict::refused(cause).on(digest), asker));
                }
                Err(cause) => refused.push((address, Verdict::refused(cause).on(digest), asker)),
            }
        }
        self.grant(wishes, fresh, refused, origin, before)?;
        for (levels, verdict, asker) in unnoted {
            self.answers.give(&levels, verdict, asker);
        }
        Ok(())
    }

    /// Tries again the items whose lack has been mended, until none is left.
    pub(super) fn retry_waiting(&mut self) -> anyhow::Result<()> {
        while self.desk.items.values().any(|standing| standing.waiting.is_some()) {
            let (listed, _) = config::list(&self.head)?;
            let desk = self.desk.clone();
            let is_there = |lack: &Address| listed.iter().any(|item| item.address == *lack);
            let ready = self.desk.items.iter_mut().filter_map(|(address, standing)| {
                let (content, _) = standing.waiting.take_if(|(_, lack)| is_there(lack))?;
                let wish = Wish {
                    content: Some(content),
                    payload: standing.received,
                    asker: Asker::Mqtt(None),
                };
                Some((address.clone(), wish))
            });
            let (wishes, before): (Wishes, _) = (ready.collect(), self.head.number);
            if !wishes.is_empty() {
                self.grant(wishes, Fresh::new(), Vec::new(), "mqtt", desk)?;
            }
            if self.head.number == before {
                break;
            }
        }
        Ok(())
    }

    fn check_removal(
        &self,
        address: &Address,
        content: Option<Content>,
    ) -> Result<Option<Content>, String> {
        let standing = self.desk.items.get(address);
        let was_asked_for = standing.is_some_and(|standing| !standing.answer.is_empty());
        if content.is_some() || self.head.overrides.contains_key(address) {
            return Ok(content);
        }
        let (listed, _) = config::list(&self.head).map_err(|error| error.to_string())?;
        let is_waiting = standing.is_some_and(|standing| standing.waiting.is_some());
        match listed.iter().find(|item| item.address == *address) {
            Some(item) if !is_waiting => Err(format!(
                "it is defined at {}, and only what was set over the files can be removed; edit \
                 the file, or set the item anew (a rule or filter with `enabled = false`)",
                item.place
            )),
            None if !was_asked_for => {
                let names: Vec<_> = listed.iter().map(|item| item.address.to_string()).collect();
                Err(weir_expr::unknown(
                    "item",
                    &address.to_string(),
                    names.iter().map(String::as_str),
                ))
            }
            _ => Ok(None),
        }
    }

    /// `before` is the desk to go back to if the change cannot be stored.
    fn grant(
        &mut self,
        mut wishes: Wishes,
        mut fresh: Fresh,
        mut answers: Vec<(Address, Verdict, Asker)>,
        origin: &str,
        before: Desk,
    ) -> anyhow::Result<()> {
        let mut faults = Vec::new();
        let built = self.largest_sound_part(&mut wishes, &mut fresh, &mut faults);
        for (address, wish, error) in faults {
            let lead =
                if wish.content.is_none() { "it is still needed, for without it " } else { "" };
            let mut verdict =
                Verdict { sha256: hex(&wish), ..Verdict::refused(format!("{lead}{error}")) };
            // MQTT has no order between topics. Whoever gives a command sees the error at once.
            if let (Some((section, name)), Some(content), Asker::Mqtt(_)) =
                (error.lack(), wish.content, &wish.asker)
            {
                let lack = Address::new(section, name);
                verdict.waits_for = Some(lack.to_string());
                self.desk.items.entry(address.clone()).or_default().waiting = Some((content, lack));
            }
            answers.push((address, verdict, wish.asker));
        }
        let built = built.filter(|built| built.revision != self.head);
        let revision = self.head.number + u64::from(built.is_some());
        for (address, wish) in wishes {
            let all = built.iter().flat_map(|built| &built.program.warnings);
            let own = all.filter(|warning| warning.address() == Some(&address));
            let warnings: Vec<_> = own.map(ToString::to_string).collect();
            warnings.iter().for_each(|warning| warn!("{warning}"));
            let verdict = Verdict { warnings, sha256: hex(&wish), ..Verdict::done(Some(revision)) };
            answers.push((address, verdict, wish.asker));
        }
        answers.iter().for_each(|(address, verdict, _)| self.note(address, verdict));
        self.forget_absent(built.as_ref().map(|built| &built.revision));
        let refusal = match built {
            Some(built) => self.enact(built, &fresh, origin)?,
            None => self.ledger().set_desk(&self.desk).err().map(|error| unstored(&error)),
        };
        if let Some(cause) = refusal {
            error!("a change is refused: {cause}");
            self.take_back(before);
            for (_, verdict, _) in
                answers.iter_mut().filter(|it| it.1.ok || it.1.waits_for.is_some())
            {
                *verdict = Verdict { sha256: verdict.sha256.take(), ..Verdict::refused(&cause) };
            }
        }
        for (address, verdict, asker) in answers {
            self.answers.give(&format!("config/{address}"), verdict, asker);
        }
        Ok(())
    }

    /// Moves the wishes that fail to `faults`, so that one bad retained item blocks no other.
    fn largest_sound_part(
        &self,
        wishes: &mut Wishes,
        fresh: &mut Fresh,
        faults: &mut Vec<(Address, Wish, ConfigError)>,
    ) -> Option<Built> {
        while !wishes.is_empty() {
            let error = match self.builder.check(self.draft(wishes.iter()), fresh) {
                Ok(built) => return Some(built),
                Err(error) => error,
            };
            let (address, error) = match error.address().filter(|it| wishes.contains_key(it)) {
                Some(address) => (address.clone(), error),
                None => self.spoiler(wishes, fresh, error)?,
            };
            let wish = wishes.remove(&address)?;
            faults.push((address, wish, error));
        }
        None
    }

    /// The wish that spoils an item which is not among them: the last of the shortest run of
    /// wishes that brings such a fault about.
    fn spoiler(
        &self,
        wishes: &Wishes,
        fresh: &mut Fresh,
        mut error: ConfigError,
    ) -> Option<(Address, ConfigError)> {
        let (mut sound, mut spoilt) = (0, wishes.len());
        while sound + 1 < spoilt {
            let count = sound.midpoint(spoilt);
            let fault = self.builder.check(self.draft(wishes.iter().take(count)), fresh).err();
            match fault.filter(|fault| fault.address().is_none_or(|it| !wishes.contains_key(it))) {
                Some(fault) => (spoilt, error) = (count, fault),
                None => sound = count,
            }
        }
        Some((wishes.keys().nth(sound)?.clone(), error))
    }

    fn draft<'a>(&self, wishes: impl Iterator<Item = (&'a Address, &'a Wish)>) -> Revision {
        let mut draft = self.head.clone();
        for (address, wish) in wishes {
            match &wish.content {
                Some(content) => draft.overrides.insert(address.clone(), content.clone()),
                None => draft.overrides.remove(address),
            };
        }
        draft
    }

    /// Keeps ever-new names from filling the desk.
    fn forget_absent(&mut self, next: Option<&Revision>) {
        let in_force = &next.unwrap_or(&self.head).overrides;
        let absent = self.desk.items.iter().filter(|(address, _)| !in_force.contains_key(address));
        let mut absent: Vec<_> = absent.map(|(address, it)| (it.as_of, address.clone())).collect();
        absent.sort_unstable_by(|left, right| right.cmp(left));
        for (_, address) in absent.iter().skip(MOST_ABSENT) {
            self.desk.items.remove(address);
            self.answers.keep(&format!("config/{address}"), None);
        }
    }
}

fn hex(wish: &Wish) -> Option<String> {
    wish.payload.as_ref().map(Digest::to_string)
}
