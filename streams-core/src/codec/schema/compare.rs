//! Whether the bytes of one schema mean the same to another.

use super::{Member, Role, Schema};

/// How a codec tells fields and variants apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Matching {
    Position,
    Name,
}

pub(super) struct Comparison {
    pub by: Matching,
    pub role: Role,
}

/// The error says what differs.
type Verdict = Result<(), String>;

impl Comparison {
    /// `place` names the part, as in `value.items`.
    pub fn check(&self, old: &Schema, new: &Schema, place: &str) -> Verdict {
        use Schema::{Char, Enum, Float, List, Map, Parsed, Signed, Struct, Text, Tuple, Unknown, Unsigned};
        let by_name = self.by == Matching::Name;
        let may_widen = by_name && self.role != Role::Key;
        match (old, new) {
            (Unknown, _) | (_, Unknown) | (Parsed, Text) => Ok(()),
            (Schema::Option(old), Schema::Option(new)) | (List(old), List(new)) => self.check(old, new, place),
            (Map(old_key, old), Map(new_key, new)) => {
                self.check(old_key, new_key, &format!("{place}.keys()"))?;
                self.check(old, new, place)
            }
            (Struct { fields: old, .. }, Struct { fields: new, denies_unknown }) if by_name => {
                self.fields_by_name(old, new, *denies_unknown, place)
            }
            (Enum(old), Enum(new)) if by_name => old.iter().try_for_each(|variant| {
                let gone = || format!("`{place}` has lost its variant `{}`", variant.names[0]);
                self.members(variant, find(new, variant).ok_or_else(gone)?, place)
            }),
            (Struct { fields: old, .. }, Struct { fields: new, .. }) if old.len() == new.len() => {
                self.by_position(old, new, place)
            }
            (Enum(old), Enum(new)) if old.len() <= new.len() => self.by_position(old, new, place),
            (Tuple(old), Tuple(new)) if old.len() == new.len() => self.items(old, new, place),
            (Tuple(old), Struct { fields, .. }) if !by_name && old.len() == fields.len() => {
                self.items(old, fields.iter().map(|field| &field.schema), place)
            }
            (Struct { fields, .. }, Tuple(new)) if !by_name && new.len() == fields.len() => {
                self.items(fields.iter().map(|field| &field.schema), new, place)
            }
            (Tuple(old), List(item)) if may_widen => self.items(old, std::iter::repeat(&**item), place),
            (_, Schema::Option(new)) if may_widen => self.check(old, new, place),
            (Char, Text) if may_widen => Ok(()),
            (Signed(old) | Unsigned(old), Signed(new)) | (Unsigned(old), Unsigned(new)) | (Float(old), Float(new))
                if may_widen && old < new =>
            {
                Ok(())
            }
            _ if old == new => Ok(()),
            _ => Err(format!("`{place}` was {old}, and is now {new}")),
        }
    }

    fn items<'a>(
        &self,
        old: impl IntoIterator<Item = &'a Schema>,
        new: impl IntoIterator<Item = &'a Schema>,
        place: &str,
    ) -> Verdict {
        let mut pairs = old.into_iter().zip(new).enumerate();
        pairs.try_for_each(|(index, (old, new))| self.check(old, new, &format!("{place}.{index}")))
    }

    fn members(&self, old: &Member, new: &Member, place: &str) -> Verdict {
        self.check(&old.schema, &new.schema, &format!("{place}.{}", new.names[0]))
    }

    /// A new name in the same position is harmless.
    fn by_position(&self, old: &[Member], new: &[Member], place: &str) -> Verdict {
        old.iter().zip(new).try_for_each(|(old, here)| match find(new, old) {
            Some(namesake) if namesake != here => {
                Err(format!("`{place}.{}` has moved, and is stored by its position", old.names[0]))
            }
            _ => self.members(old, here, place),
        })
    }

    fn fields_by_name(&self, old: &[Member], new: &[Member], denies_unknown: bool, place: &str) -> Verdict {
        if self.role == Role::Key && !old.iter().map(|it| &it.names[0]).eq(new.iter().map(|it| &it.names[0])) {
            return Err(format!("`{place}` has other fields, or another order of them"));
        }
        let added = || new.iter().filter(|field| old.iter().all(|old| !field.names.contains(&old.names[0])));
        for field in old {
            let name = &field.names[0];
            if let Some(kept) = find(new, field) {
                if let Some(alias) = field.names.iter().find(|alias| !kept.names.contains(alias)) {
                    return Err(format!("`{place}.{name}` has lost its alias `{alias}`"));
                }
                self.members(field, kept, place)?;
            } else if let Some(heir) = added().find(|new| self.members(field, new, place).is_ok())
                && self.role == Role::Value
            {
                let heir = &heir.names[0];
                return Err(format!(
                    "`{place}.{name}` seems to be called `{heir}` now, and needs `#[serde(alias = \"{name}\")]`"
                ));
            } else if denies_unknown {
                return Err(format!("`{place}.{name}` is gone from a struct that has `deny_unknown_fields`"));
            }
        }
        match added().find(|field| field.required) {
            Some(field) => Err(format!("`{place}.{}` is new, and needs `#[serde(default)]`", field.names[0])),
            None => Ok(()),
        }
    }
}

/// The one that answers to the name that `old` wrote.
fn find<'a>(members: &'a [Member], old: &Member) -> Option<&'a Member> {
    members.iter().find(|member| member.names.contains(&old.names[0]))
}
