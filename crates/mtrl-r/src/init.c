/* Registers the one function of the Rust library, and raises what it could not raise itself. */

#include <stdint.h>

#include <Rinternals.h>
#include <R_ext/Rdynload.h>

SEXP savvy_answer__ffi(SEXP request, SEXP model, SEXP tables, SEXP poll);

/* savvy marks a failure by the lowest bit. The rest is a message, or a jump of R's that it has held up. */
static SEXP answer(SEXP request, SEXP model, SEXP tables, SEXP poll) {
    uintptr_t marked = (uintptr_t)savvy_answer__ffi(request, model, tables, poll);
    SEXP value = (SEXP)(marked & ~(uintptr_t)1);
    if (marked & 1) {
        PROTECT(value);
        if (TYPEOF(value) == CHARSXP) {
            Rf_errorcall(R_NilValue, "%s", CHAR(value));
        }
        R_ContinueUnwind(value);
    }
    return value;
}

void R_init_mtrl(DllInfo *library) {
    static const R_CallMethodDef functions[] = {{"C_answer", (DL_FUNC)&answer, 4}, {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, functions, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
