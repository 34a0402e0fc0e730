//! The components that pipelines can name. Their attributes register them, in any crate that is linked in.

#![allow(missing_docs, reason = "only generated code sees these")]

use std::fmt;

use super::Site;
use super::message::Messages;
use super::refusal::{Code, Refusal};

/// What an attribute with `name` and `version` submits.
pub struct Registration {
    pub name: &'static str,
    pub version: &'static str,
    pub description: &'static str,
    pub settings: &'static [SettingInfo],
    pub wiring: Wiring,
}

inventory::collect!(Registration);

/// A setting, as the `components` command shows it.
pub struct SettingInfo {
    pub name: &'static str,
    /// Its type, as written.
    pub shape: &'static str,
    pub default: Option<&'static str>,
    pub help: &'static str,
}

/// Adds one use of a component to the topology.
pub enum Wiring {
    Source(fn(&Site) -> Messages),
    Direct(fn(Messages, &Site) -> Messages),
    Delayed(fn(Messages, &Site) -> Messages),
    Emitter(fn(Messages, &Site)),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Source,
    Direct,
    Delayed,
    Emitter,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Source, Self::Direct, Self::Delayed, Self::Emitter];

    pub fn named(text: &str) -> Result<Self, Refusal> {
        let names = Self::ALL.map(|kind| kind.to_string());
        let found = names.iter().position(|name| name.eq_ignore_ascii_case(text));
        let unknown = || Code::WrongComponentType.because(format!("its `type` must be one of {}", names.join(", ")));
        found.map(|index| Self::ALL[index]).ok_or_else(unknown)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Source => "SOURCE",
            Self::Direct => "DIRECT_RESPONSE_OPERATOR",
            Self::Delayed => "DELAYED_RESPONSE_OPERATOR",
            Self::Emitter => "EMITTER",
        })
    }
}

impl Registration {
    pub(super) fn kind(&self) -> Kind {
        match self.wiring {
            Wiring::Source(_) => Kind::Source,
            Wiring::Direct(_) => Kind::Direct,
            Wiring::Delayed(_) => Kind::Delayed,
            Wiring::Emitter(_) => Kind::Emitter,
        }
    }
}

impl fmt::Display for Registration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} {}, {}", self.name, self.version, self.kind())?;
        if !self.description.is_empty() {
            writeln!(f, "  {}", self.description)?;
        }
        let waits = if self.kind() == Kind::Delayed { super::wait::SETTINGS } else { &[] };
        for SettingInfo { name, shape, default, help } in self.settings.iter().chain(waits) {
            write!(f, "  - {name}: {shape}")?;
            default.iter().try_for_each(|default| write!(f, " = {default}"))?;
            writeln!(f, "{}{help}", if help.is_empty() { "" } else { ". " })?;
        }
        Ok(())
    }
}

/// By type, then by name. The linker's order means nothing.
pub(super) fn all() -> Vec<&'static Registration> {
    let mut all = Vec::from_iter(inventory::iter::<Registration>);
    all.sort_by_key(|it| (it.kind(), it.name, it.version));
    all
}

pub(super) fn find(name: &str, version: &str) -> Result<&'static Registration, Refusal> {
    let named = Vec::from_iter(all().into_iter().filter(|it| it.name.eq_ignore_ascii_case(name)));
    let matching = Vec::from_iter(named.iter().filter(|it| it.version.eq_ignore_ascii_case(version)));
    Err(match (&named[..], &matching[..]) {
        (_, [only]) => return Ok(only),
        ([], _) => {
            let mut names = Vec::from_iter(all().into_iter().map(|it| it.name));
            names.dedup();
            let why = format!("this program has no component named `{name:.100}`; it has {}", names.join(", "));
            Code::UnknownComponentName.because(why)
        }
        (_, []) => {
            let versions = Vec::from_iter(named.iter().map(|it| it.version)).join(", ");
            Code::UnknownComponentVersion
                .because(format!("`{name}` has no version `{version:.100}`; it has {versions}"))
        }
        _ => Code::TechnicalError.because(format!("two structs are registered as `{name}` {version}; rename one")),
    })
}
