/* What Muon does beyond PyTorch's, which tests/program/torch.c holds it to. */
#include "support/programs.h"

#include <math.h>

TEST(muon_can_hold_each_matrix_at_the_norm_of_an_orthogonal_one)
{
    static const Field inputs[] = {REAL_FIELD("x", 5)};
    Program program = test_program(arena,
                                   "{model: [{type: dense, units: 3}], loss: sum(output),"
                                   " optimizer: {type: muon, lr: 0, normalize_weights: true}}",
                                   FIELDS_OF(inputs), 4);
    Trial trial = program_trial(arena, &program, program.train);
    trial_advance(arena, &trial);
    double squares = 0;
    for (int i = 0; i < 3 * 5; i++)
        squares += pow(trial_tensor(&trial, "dense1.weight")[i], 2);
    CHECK_CLOSE(squares, 3, 1e-5);
}

TEST(muon_takes_as_many_products_for_many_like_matrices_as_for_one)
{
    static const Field inputs[] = {REAL_FIELD("x", 6)};
    Program program = test_program(arena,
                                   "{model: [{type: dense, units: 6, repeat: 5}, {type: dense, "
                                   "units: 7}, {type: dense, units: 6}],"
                                   " loss: sum(output), optimizer: muon}",
                                   FIELDS_OF(inputs), 4);
    int products = 0;
    VEC_EACH (node, program.train->nodes)
        products += node->op == OP_MATMUL && !graph_product_shapes(program.train, node).x.batched;
    CHECK_INT(products, 5 * 3);
}
