#include "compile/passes.h"

bool pass_launch(Compiler *c)
{
    return !c->resident;
}
