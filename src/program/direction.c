#include "program/direction.h"

#include <math.h>

/* What happens to a value as the model improves. */
typedef enum {
    TREND_CONSTANT,
    TREND_DATA, /* it does not depend on the weights, but on the sample */
    TREND_FALLS,
    TREND_RISES,
    TREND_VANISHES, /* it is an error of either sign: a learned value less the data */
    TREND_UNKNOWN,
} Trend;

typedef struct {
    Trend trend;
    int sign; /* 1 if no element is negative, -1 if none is positive, else 0 */
} Course;

static bool is_fixed(Trend trend)
{
    return trend == TREND_CONSTANT || trend == TREND_DATA;
}

/* Of a function that rises with the value if `slope` is 1, and falls if it is -1. */
static Trend through(Trend trend, int slope)
{
    if (is_fixed(trend))
        return trend;
    if (slope == 0 || (trend != TREND_FALLS && trend != TREND_RISES))
        return TREND_UNKNOWN;
    return (trend == TREND_RISES) == (slope > 0) ? TREND_RISES : TREND_FALLS;
}

/* Of a function that rises with both. */
static Trend together(Trend a, Trend b)
{
    if (is_fixed(a) && is_fixed(b))
        return a == TREND_DATA ? a : b;
    if (is_fixed(a) || is_fixed(b))
        return through(is_fixed(a) ? b : a, 1);
    return a == b ? through(a, 1) : TREND_UNKNOWN;
}

static bool compares_with_data(Course a, Course b)
{
    return (a.trend == TREND_DATA && b.trend == TREND_UNKNOWN) ||
           (b.trend == TREND_DATA && a.trend == TREND_UNKNOWN);
}

static Course magnitude(Course x)
{
    return (Course){x.trend == TREND_VANISHES ? TREND_FALLS : through(x.trend, x.sign), 1};
}

/* a * b if `power` is 1, and a / b if it is -1. */
static Course product(Course a, Course b, int power)
{
    int sign = a.sign * b.sign;
    if ((a.trend == TREND_VANISHES && is_fixed(b.trend)) ||
        (b.trend == TREND_VANISHES && is_fixed(a.trend) && power > 0))
        return (Course){TREND_VANISHES, sign};
    bool crosses_zero = power < 0 && b.sign == 0;
    return (Course){
        together(through(a.trend, b.sign), through(b.trend, crosses_zero ? 0 : a.sign * power)),
        sign};
}

static Course power_course(const Graph *g, const Node *node, Course base, Course exponent)
{
    double number;
    if (ir_is_const(g, node->in[1], &number)) {
        base = fmod(number, 2) == 0 ? magnitude(base) : base;
        bool positive = base.sign > 0 || number != floor(number);
        return (Course){through(base.trend, !positive ? 0 : number > 0 ? 1 : -1), positive};
    }
    if (ir_is_const(g, node->in[0], &number) && number > 0)
        return (Course){through(exponent.trend, number > 1 ? 1 : -1), 1};
    return (Course){together(through(base.trend, 0), through(exponent.trend, 0)), 0};
}

static Course select_course(const Graph *g, const Node *node, const Course *in)
{
    double yes;
    double no;
    bool known = ir_is_const(g, node->in[1], &yes) && ir_is_const(g, node->in[2], &no);
    Trend choice = through(in[0].trend, !known ? 0 : yes > no ? 1 : -1);
    return (Course){together(choice, together(in[1].trend, in[2].trend)),
                    in[1].sign == in[2].sign ? in[1].sign : 0};
}

static Course arithmetic_course(const Graph *g, const Node *node, const Course *in)
{
    Course a = in[0];
    Course b = in[1];
    Trend difference = together(a.trend, through(b.trend, -1));
    switch (node->op) {
    case OP_NEG:
        return product(a, (Course){TREND_CONSTANT, -1}, 1);
    case OP_ABS:
        return magnitude(a);
    case OP_SUB:
        return (Course){compares_with_data(a, b) ? TREND_VANISHES : difference,
                        a.sign == -b.sign ? a.sign : 0};
    case OP_MUL:
        return node->in[0] == node->in[1] ? magnitude(a) : product(a, b, 1);
    case OP_DIV:
        return product(a, b, -1);
    case OP_POW:
        return power_course(g, node, a, b);
    case OP_LESS:
        return (Course){through(difference, -1), 1};
    case OP_EQUAL:
        return (Course){compares_with_data(a, b) ? TREND_RISES : through(difference, 0), 1};
    case OP_SELECT:
        return select_course(g, node, in);
    default:
        return (Course){
            together(together(through(a.trend, 0), through(b.trend, 0)), through(in[2].trend, 0)),
            0};
    }
}

static int literal_sign(const Node *node)
{
    for (int64_t i = 0; i < shape_count(node->shape); i++)
        if (node->as.values[i] < 0)
            return 0;
    return 1;
}

/* Whether a sum is (a < b) + (a == b), which is how a <= b is written. */
static bool is_at_most(const Graph *g, const Node *sum)
{
    const Node *less = graph_node(g, sum->in[0]);
    const Node *equal = graph_node(g, sum->in[1]);
    return less->op == OP_LESS && equal->op == OP_EQUAL && less->in[0] == equal->in[0] &&
           less->in[1] == equal->in[1];
}

static Course course_of(const Graph *g, const Node *node, const Course *in)
{
    Trend both = together(in[0].trend, in[1].trend);
    switch (node->op) {
    case OP_CONST:
        return (Course){TREND_CONSTANT, node->as.number < 0 ? -1 : 1};
    case OP_LITERAL:
        return (Course){TREND_CONSTANT, literal_sign(node)};
    case OP_FIELD:
    case OP_RANDOM:
        return (Course){TREND_DATA, 0};
    case OP_STATE:
        return (Course){TREND_UNKNOWN, 0};
    case OP_RESHAPE:
    case OP_TRANSPOSE:
    case OP_BROADCAST:
    case OP_SLICE:
    case OP_STOP_GRAD:
    case OP_SUM:
        return in[0];
    case OP_SQRT:
    case OP_EXP:
    case OP_SIGMOID:
    case OP_RELU:
        return (Course){both, 1};
    case OP_LOG:
        return (Course){both, 0};
    case OP_LARGEST:
    case OP_FLOOR:
    case OP_LOG1P:
    case OP_EXPM1:
    case OP_TANH:
        return (Course){both, in[0].sign};
    case OP_MAX:
        return (Course){both, in[0].sign > 0 || in[1].sign > 0};
    case OP_ADD:
        if (is_at_most(g, node))
            return in[0];
        return (Course){both, in[0].sign == in[1].sign ? in[0].sign : 0};
    case OP_MIN:
    case OP_CONCAT:
        return (Course){both, in[0].sign == in[1].sign ? in[0].sign : 0};
    default:
        return arithmetic_course(g, node, in);
    }
}

Better direction_of(Lowering *lw, Value metric)
{
    const Graph *g = lw->graph;
    Arena scratch = {0};
    Course *courses = ARENA_ARRAY(&scratch, Course, metric + 1);
    for (Value value = 1; value <= metric; value++) {
        const Node *node = graph_node(g, value);
        const Course in[] = {courses[node->in[0]], courses[node->in[1]], courses[node->in[2]]};
        const Facts *facts = lowering_facts(lw, value);
        Course course = course_of(g, node, in);
        if (facts->better && !is_fixed(course.trend))
            course.trend = facts->better == BETTER_HIGHER ? TREND_RISES : TREND_FALLS;
        if (facts->never_negative || facts->classes)
            course.sign = 1;
        courses[value] = course;
    }
    Trend trend = courses[metric].trend;
    arena_free(&scratch);
    return trend == TREND_RISES   ? BETTER_HIGHER
           : trend == TREND_FALLS ? BETTER_LOWER
                                  : BETTER_UNKNOWN;
}
