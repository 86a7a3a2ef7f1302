//! A whole model.

use mtrl_family::{Likelihood, Logistic, Origin};

use crate::block::Block;
use crate::error::{Error, require};
use crate::inputs::Inputs;
use crate::response::Response;
use crate::term::{Correlated, Covariance, Factor, FixedTerm, Grouping, RandomTerm};
use crate::variance::Variance;

/// A mixed model as plain data. A row's score is the sum of its terms and, if one of those is the
/// intercept, of the response's centre.
#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    /// How a target is distributed around its score.
    pub response: Response,
    /// The cells that the terms' columns are made from.
    pub inputs: Inputs,
    /// The fixed terms.
    pub fixed: Vec<FixedTerm>,
    /// The random terms.
    pub random: Vec<RandomTerm>,
}

/// A term's place in a [`Spec`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TermId {
    /// In [`Spec::fixed`].
    Fixed(usize),
    /// In [`Spec::random`].
    Random(usize),
}

impl Spec {
    /// A model with no terms yet, for rows of `n_inputs` cells.
    pub fn new(response: Response, n_inputs: usize) -> Self {
        let inputs = Inputs { count: n_inputs, ..Inputs::default() };
        Self { response, inputs, fixed: Vec::new(), random: Vec::new() }
    }

    /// The score of a row on which every term is zero.
    pub fn centre(&self) -> f64 {
        let has_intercept = self.fixed.iter().any(|term| term.block == Block::Constant);
        if has_intercept { self.response.origin.centre } else { 0.0 }
    }

    /// If it has extra zeros, the model of the target's size and that of the zeros, each with a single score.
    pub fn parts(&self) -> Option<[Self; 2]> {
        let Likelihood::WithZeros(joint) = &self.response.likelihood else { return None };
        let part = |score: usize, response: Response| {
            let mut part = Self { response, ..self.clone() };
            part.fixed.retain_mut(|term| term.score.take() == Some(score));
            part.random.retain_mut(|term| term.score.take() == Some(score));
            part
        };
        let of_size = Response { likelihood: (*joint.others).clone(), ..self.response.clone() };
        let of_zeros = Response {
            likelihood: Likelihood::Logistic(Logistic {}),
            offsets: Vec::new(),
            origin: Origin { centre: 0.0, unit: 1.0 },
            ..self.response.clone()
        };
        Some([part(0, of_size), part(1, of_zeros)])
    }

    /// Each term that has one variance, in ascending order.
    pub fn variances(&self) -> impl Iterator<Item = (TermId, &Variance)> {
        let fixed =
            self.fixed.iter().enumerate().map(|(j, term)| (TermId::Fixed(j), &term.variance));
        let random = self.random.iter().enumerate();
        fixed.chain(random.filter_map(|(j, term)| Some((TermId::Random(j), term.variance()?))))
    }

    /// The same variances, to change.
    pub fn variances_mut(&mut self) -> impl Iterator<Item = &mut Variance> {
        let fixed = self.fixed.iter_mut().map(|term| &mut term.variance);
        fixed.chain(self.random.iter_mut().filter_map(RandomTerm::variance_mut))
    }

    /// The blocks of all the terms.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.fixed
            .iter()
            .map(|term| &term.block)
            .chain(self.random.iter().flat_map(|term| &term.blocks))
    }

    /// The blocks of the terms with this `grouping` and one variance.
    pub fn blocks_by(&self, grouping: Grouping) -> impl Iterator<Item = &Block> {
        let terms = self
            .random
            .iter()
            .filter(move |term| term.grouping == grouping && term.variance().is_some());
        terms.flat_map(|term| &term.blocks)
    }

    /// The curves among those.
    pub fn curves(&self, grouping: Grouping) -> impl Iterator<Item = &Block> {
        self.blocks_by(grouping).filter(|block| matches!(block, Block::Curve { .. }))
    }

    /// The term that holds the atoms, and those.
    pub fn dictionary(&self) -> Option<(&RandomTerm, &Factor)> {
        self.random.iter().find_map(|term| match &term.covariance {
            Covariance::Factor(factor) => Some((term, factor)),
            _ => None,
        })
    }

    /// The atoms, to change.
    pub fn factor_mut(&mut self) -> Option<&mut Factor> {
        self.random.iter_mut().find_map(|term| match &mut term.covariance {
            Covariance::Factor(factor) => Some(factor),
            _ => None,
        })
    }

    /// Lets the atoms reach over `block` too, if there is a dictionary.
    pub fn widen_dictionary(&mut self, block: Block) {
        if let Some(term) = self.random.iter_mut().find(|term| term.is_dictionary()) {
            term.widen(block);
        }
    }

    /// Takes out the random terms at these `places`. Unless a term is by task, the atoms' entries on its columns go too.
    pub fn remove_random(&mut self, places: &[usize]) {
        let mut place = 0..;
        let is_unwanted =
            |_: &mut RandomTerm| place.next().is_some_and(|own| places.contains(&own));
        let removed: Vec<RandomTerm> = self.random.extract_if(.., is_unwanted).collect();
        let is_gone = |block: &Block| {
            removed.iter().any(|term| match term.grouping {
                Grouping::Population => term.blocks.contains(block),
                Grouping::Task => false,
                Grouping::Category { input, .. } => block.input() == Some(input),
            })
        };
        self.random
            .iter_mut()
            .filter(|term| term.is_dictionary())
            .for_each(|term| term.narrow(is_gone));
    }

    /// The number of atoms.
    pub fn rank(&self) -> usize {
        self.dictionary().map_or(0, |(_, factor)| factor.rank())
    }

    /// Checks that the parts fit together.
    pub fn check(&self) -> Result<(), Error> {
        let Self { response, inputs, random, .. } = self;
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let noise = response.task_noise.iter().flat_map(|noise| [noise.scale, noise.freedom]);
        let variances = self.variances().map(|(_, variance)| variance.value);
        require(response.likelihood.is_sound(), "the likelihood's parameters are out of range")?;
        require(
            variances.chain(noise).chain([response.unit_weight]).all(positive),
            "a variance is out of range",
        )?;
        require(
            inputs.is_sound()
                && inputs
                    .forest
                    .iter()
                    .all(|forest| forest.width() == response.likelihood.scores())
                && response
                    .size_input
                    .into_iter()
                    .chain(response.offsets.iter().map(|part| part.input()))
                    .all(|input| input < inputs.count),
            "the kernel, the trees or the sizes do not fit the inputs",
        )?;

        let is_sound = |block: &Block| {
            let reads_derived = matches!(block, Block::Line { .. } | Block::Span { .. });
            block.is_sound(if reads_derived { inputs.n_cells() } else { inputs.count })
        };
        require(self.blocks().all(is_sound), "a term does not fit the inputs")?;
        require(
            random.iter().filter(|term| term.is_dictionary()).count() <= 1,
            "it has two dictionaries",
        )?;
        require(
            random.iter().all(|term| self.is_sound(term)),
            "a random term does not fit its columns",
        )
    }

    fn is_sound(&self, term: &RandomTerm) -> bool {
        match (&term.covariance, term.grouping) {
            (Covariance::Scalar(_), Grouping::Population | Grouping::Task) => true,
            (Covariance::Scalar(_), Grouping::Category { input, levels }) => {
                input < self.inputs.count
                    && levels < u32::MAX as usize
                    && term.blocks == [Block::Constant]
            }
            (Covariance::Correlated(Correlated { rank, loadings }), grouping) => {
                let fits = |input, levels| input < self.inputs.count && levels < u32::MAX as usize;
                [loadings.n_rows(), loadings.n_columns()] == [term.blocks.len(); 2]
                    && (1..=term.blocks.len()).contains(rank)
                    && loadings.is_finite()
                    && term.blocks.iter().all(|block| block.products().is_some())
                    && match grouping {
                        Grouping::Population => false,
                        Grouping::Task => true,
                        Grouping::Category { input, levels } => fits(input, levels),
                    }
            }
            (Covariance::Factor(Factor { atoms, uncertainty }), grouping) => {
                grouping == Grouping::Task
                    && atoms.n_columns() == term.blocks.iter().map(Block::width).sum::<usize>()
                    && uncertainty.len() == atoms.n_rows()
                    && uncertainty.iter().all(|variance| *variance >= 0.0)
            }
        }
    }
}
