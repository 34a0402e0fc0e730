//! Finds a type's schema, by probing each of its parts in turn.

use serde::de::DeserializeOwned;

use super::probe::{Branch, Names, Prober, Refusal, Sight, Step};
use super::{Member, Schema};

/// These keep the record of a schema small. What lies beyond them is unknown.
const MOST_PARTS: usize = 1000;
const DEEPEST: usize = 20;

pub(super) fn trace<T: DeserializeOwned>(is_human_readable: bool) -> Schema {
    let prober = Prober::new(is_human_readable);
    Tracer { prober, look: Prober::look::<T>, route: Vec::new(), visitors: Vec::new(), parts: 0 }.schema()
}

struct Tracer {
    prober: Prober,
    look: fn(&Prober, &[Step]) -> Option<Sight>,
    route: Vec<Step>,
    /// Those of the branches on the route.
    visitors: Vec<&'static str>,
    parts: usize,
}

impl Tracer {
    fn schema(&mut self) -> Schema {
        self.parts += 1;
        let has_room = self.parts <= MOST_PARTS && self.route.len() < DEEPEST;
        match (self.look)(&self.prober, &self.route) {
            Some(Sight::Leaf(schema)) => schema,
            Some(Sight::Branch(branch, visitor)) if has_room && !self.visitors.contains(&visitor) => {
                self.visitors.push(visitor);
                let schema = self.branch(branch);
                self.visitors.pop();
                schema
            }
            _ => Schema::Unknown,
        }
    }

    fn branch(&mut self, branch: Branch) -> Schema {
        match branch {
            Branch::Option => Schema::Option(self.part(0).into()),
            Branch::List => Schema::List(self.part(0).into()),
            Branch::Map => match self.part(0) {
                // A struct with `flatten` asks for a map with such keys.
                Schema::Unknown => Schema::Unknown,
                key => Schema::Map(key.into(), self.part(1).into()),
            },
            Branch::Tuple(length) => Schema::Tuple((0..length).map(|index| self.part(index)).collect()),
            Branch::Enum(names) => Schema::Enum((0..names.len()).map(|index| self.member(names, index)).collect()),
            Branch::Struct(names) => {
                let denies_unknown = matches!(self.give(&["\0"]), Some(Refusal::UnknownField));
                Schema::Struct { fields: self.fields(names), denies_unknown }
            }
        }
    }

    /// serde lists a field's aliases next to it, and calls any two of them duplicates.
    fn fields(&mut self, names: Names) -> Vec<Member> {
        let mut fields: Vec<Member> = Vec::new();
        for index in 0..names.len() {
            let with_last = index.checked_sub(1).and_then(|last| self.give(&names[last..=index]));
            match (with_last, fields.last_mut()) {
                (Some(Refusal::Duplicate(written)), Some(field)) => {
                    field.names.push(names[index].to_owned());
                    field.names.sort_by_key(|name| name != written);
                }
                _ => fields.push(self.member(names, index)),
            }
        }
        let mut required = Vec::new();
        while let Some(Refusal::Missing(name)) = self.give(&required)
            && !required.contains(&name)
        {
            required.push(name);
        }
        fields.iter_mut().for_each(|field| field.required = required.contains(&&*field.names[0]));
        fields
    }

    fn member(&mut self, names: Names, index: usize) -> Member {
        Member { names: vec![names[index].to_owned()], required: false, schema: self.part(index) }
    }

    fn part(&mut self, index: usize) -> Schema {
        self.route.push(Step::Into(index));
        let schema = self.schema();
        self.route.pop();
        schema
    }

    fn give(&self, fields: &[&'static str]) -> Option<Refusal> {
        let route = [&self.route[..], &[Step::Give(fields.to_vec())]].concat();
        if let Sight::Refusal(refusal) = (self.look)(&self.prober, &route)? { Some(refusal) } else { None }
    }
}
