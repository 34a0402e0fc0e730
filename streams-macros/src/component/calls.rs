//! The options that make a processor async.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, ExprLit, Lit};

use crate::options::Options;
use crate::paths::Paths;

pub(super) struct Calls {
    concurrency: Expr,
    timeout: Option<Expr>,
    retries: Option<Expr>,
}

impl Calls {
    /// `None` without `concurrency`.
    pub fn parse(options: &Options, item: &Ident) -> Option<Self> {
        if !options.flag("concurrency") {
            for name in ["timeout", "retries"] {
                options.refuse(name, &format!("only an async processor has `{name}`; add `concurrency = 16`"));
            }
            return None;
        }
        for name in ["timer", "watermark"] {
            let advice = "use it in a plain `#[processor]` before or after this one";
            options.refuse(name, &format!("an async processor has no `{name}`; {advice}"));
        }
        let concurrency = options.required("concurrency", item).unwrap_or_else(Expr::from);
        if matches!(&concurrency, Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if number.base10_digits() == "0") {
            options.refuse("concurrency", "no call could ever run; write `concurrency = 1` or more");
        }
        Some(Self { concurrency, timeout: options.optional("timeout"), retries: options.optional("retries") })
    }

    /// An expression of `CallLimits`.
    pub fn limits(&self, Paths { private, .. }: &Paths) -> TokenStream {
        let or_default = |given: &Option<Expr>, default| {
            given.as_ref().map_or_else(|| quote!(#private::CallLimits::#default), Expr::to_token_stream)
        };
        let (timeout, retries) =
            (or_default(&self.timeout, quote!(TIMEOUT)), or_default(&self.retries, quote!(RETRIES)));
        let concurrency = &self.concurrency;
        quote!(#private::CallLimits { concurrency: #concurrency, timeout: #timeout, retries: #retries })
    }
}
