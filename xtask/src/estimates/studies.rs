//! The studies that are redone.

/// A data set of an R package, and a model of it.
#[derive(Debug, Clone, Copy)]
pub struct Study {
    /// The package, two colons and the name. With no package, it is a table of the folder MTRL_GROUPED,
    /// or `simulated`.
    pub data: &'static str,
    pub loss: &'static str,
    pub method: &'static str,
    pub formula: &'static str,
    /// The `--of`, `--by` and `--slope` of its marginal means, as far as it has them.
    pub means: &'static [&'static str],
    /// The formula of any extra zeros, and whether they are a hurdle.
    pub zeros: Option<(&'static str, bool)>,
}

const fn normal(data: &'static str, formula: &'static str) -> Study {
    Study { data, loss: "squared", method: "reml", formula, means: &[], zeros: None }
}

const fn other(data: &'static str, loss: &'static str, formula: &'static str) -> Study {
    Study { data, loss, method: "ml", formula, means: &[], zeros: None }
}

pub const STUDIES: &[Study] = &[
    normal("lme4::sleepstudy", "Reaction ~ Days + (Days | Subject)"),
    Study {
        method: "ml",
        ..normal("lme4::sleepstudy", "log(Reaction) ~ Days + I(Days^2) + (Days || Subject)")
    },
    normal("lme4::Dyestuff", "Yield ~ 1 + (1 | Batch)"),
    normal("lme4::Dyestuff2", "Yield ~ 1 + (1 | Batch)"),
    normal("lme4::Penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)"),
    normal("lme4::Pastes", "strength ~ 1 + (1 | batch/cask)"),
    Study {
        means: &["temperature", "recipe"],
        ..normal("lme4::cake", "angle ~ recipe * factor(temperature) + (1 | recipe:replicate)")
    },
    Study {
        means: &["Variety"],
        ..normal("nlme::Oats", "yield ~ Variety * factor(nitro) + (1 | Block/Variety)")
    },
    normal("nlme::Oats", "yield ~ nitro + (nitro | Block) + (1 | Block:Variety)"),
    Study {
        means: &["Machine"],
        ..normal("nlme::Machines", "score ~ Machine + (1 | Worker/Machine)")
    },
    normal("nlme::Machines", "score ~ Machine + (0 + Machine | Worker)"),
    Study {
        method: "ml",
        ..normal("nlme::Machines", "score ~ Machine + rr(0 + Machine | Worker, d = 2)")
    },
    Study {
        means: &["Diet", "", "Time"],
        ..normal("datasets::ChickWeight", "weight ~ Time * factor(Diet) + (Time | Chick)")
    },
    Study {
        means: &["sector"],
        ..normal("mlmRev::Hsb82", "mAch ~ meanses * cses + sector * cses + (cses | school)")
    },
    normal("mlmRev::ScotsSec", "attain ~ verbal * sex + (1 | primary) + (verbal | second)"),
    normal("mlmRev::egsingle", "math ~ year + (year | childid) + (year | schoolid)"),
    normal("mlmRev::Chem97", "score ~ gcsecnt + gender + (1 | lea/school)"),
    normal("lme4::InstEval", "y ~ service + (1 | s) + (1 | d) + (1 | dept)"),
    Study {
        means: &["period"],
        ..other(
            "lme4::cbpp",
            "binomial",
            "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)",
        )
    },
    other(
        "lme4::cbpp",
        "beta-binomial",
        "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)",
    ),
    other("toenail", "logistic", "y ~ treatment * time + (1 | task)"),
    other(
        "lme4::grouseticks",
        "poisson",
        "TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)",
    ),
    other(
        "lme4::VerbAgg",
        "logistic",
        "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)",
    ),
    other(
        "mlmRev::Contraception",
        "logistic",
        "use ~ age + I(age^2) + urban + factor(livch) + (urban | district)",
    ),
    Study {
        means: &["spp"],
        ..other("glmmTMB::Salamanders", "negative-binomial", "count ~ spp + mined + (1 | site)")
    },
    other(
        "glmmTMB::Owls",
        "negative-binomial",
        "SiblingNegotiation ~ FoodTreatment + offset(logBroodSize) + (1 | Nest) + (1 | Nest:SexParent)",
    ),
    Study {
        zeros: Some(("~ mined", false)),
        ..other("glmmTMB::Salamanders", "poisson", "count ~ mined + (1 | site)")
    },
    Study {
        zeros: Some(("~ mined", false)),
        ..other("glmmTMB::Salamanders", "negative-binomial", "count ~ spp + mined + (1 | site)")
    },
    Study {
        zeros: Some(("~ mined + (1 | site)", true)),
        ..other("glmmTMB::Salamanders", "negative-binomial", "count ~ mined + (1 | site)")
    },
    other("simulated", "gamma", "amount ~ x + (1 | g)"),
    other("simulated", "tweedie", "claims ~ x + (1 | g)"),
    other("simulated", "beta", "share ~ x + (1 | g)"),
    normal("simulated", "reading ~ x + ar1(t | g)"),
    other("simulated", "poisson", "visits ~ x + ar1(t | g)"),
    other("ordinal::wine", "ordinal", "rating ~ temp + contact + (1 | judge)"),
    other("ordinal::soup", "ordinal", "SURENESS ~ PROD + (1 | RESP) + (1 | RESP:PROD)"),
];
