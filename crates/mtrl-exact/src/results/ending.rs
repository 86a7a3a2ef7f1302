//! All that is known at the end of a fit, from which each result is worked out.

use mtrl_linalg::Matrix;
use mtrl_spec::Spec;

use crate::design::basis::Basis;
use crate::design::layout::{Group, Placement};
use crate::design::loadings::Loadings;
use crate::deviance::gaussian::with_zero_row;
use crate::optimum::Optimum;
use crate::system::equations::Equations;
use crate::system::shard::Effects;

pub(crate) struct Ending<'a> {
    pub spec: &'a Spec,
    pub equations: &'a Equations,
    pub basis: &'a Basis,
    pub optimum: &'a Optimum,
    /// The optimum's, with their zeros.
    pub loadings: Loadings,
    /// The random effects that make up for each column of the fixed effects' root.
    pub absorbed: Vec<Effects>,
}

/// A random term in one score.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    /// The place of its grouping in the layout.
    pub g: usize,
    pub group: &'a Group,
    pub placed: &'a Placement,
}

impl<'a> Ending<'a> {
    pub fn new(
        spec: &'a Spec,
        equations: &'a Equations,
        basis: &'a Basis,
        optimum: &'a Optimum,
    ) -> Self {
        let (loadings, absorbed) = (
            Loadings::exact(&equations.layout, &optimum.theta),
            equations.effects(&with_zero_row(&optimum.fixed_root)),
        );
        Self { spec, equations, basis, optimum, loadings, absorbed }
    }

    /// The random terms in the order of the model, each score by score.
    pub fn terms(&self) -> Vec<Term<'a>> {
        let groups = self.equations.layout.groups().enumerate();
        let mut terms: Vec<Term<'a>> = groups
            .flat_map(|(g, group)| group.terms.iter().map(move |placed| Term { g, group, placed }))
            .collect();
        terms.sort_by_key(|term| term.placed.term);
        terms
    }

    /// What turns a term's effects into those on its stated columns.
    pub fn transform(&self, term: Term<'_>) -> Matrix {
        let columns = term.group.columns_of(term.placed);
        self.basis.random.block(columns.clone(), columns)
    }

    /// A term's Λ on its stated columns.
    pub fn stated_loadings(&self, term: Term<'_>) -> Matrix {
        self.transform(term).times(term.square_of(&self.loadings.factors[term.g]).view())
    }

    /// One grouping's rows of some matrices that have a part for every shard and one for the unknowns.
    pub fn of_group<'m>(
        &self,
        g: usize,
        mut parts: impl DoubleEndedIterator<Item = &'m Matrix>,
    ) -> Matrix {
        let (unknowns, layout) =
            (parts.next_back().cloned().unwrap_or_default(), &self.equations.layout);
        let Some(group) = g.checked_sub(1).map(|place| &layout.rest[place]) else {
            let mut whole =
                Matrix::zeros(layout.first.n_levels * layout.first.width(), unknowns.n_columns());
            parts.fold(0, |row, part| {
                whole.set_block(row, 0, part);
                row + part.n_rows()
            });
            return whole;
        };
        unknowns.block(group.unknowns.clone(), 0..unknowns.n_columns())
    }
}

impl Term<'_> {
    /// Its square of a matrix over one level's effects.
    pub fn square_of(&self, matrix: &Matrix) -> Matrix {
        matrix.block(self.placed.effects.clone(), self.placed.effects.clone())
    }
}
