/* Choosing a GPU's Strategy: the graph is compiled under several, and the times are estimated. */
#pragma once

#include "compile/plan.h"

/* The engine and the strategy decide which plan a graph gets on a card. */
typedef struct {
    Engine engine; /* the Target's */
    Strategy strategy;
    double estimate_us;
    int breaks; /* see step_breaks_launches */
} Candidate;

typedef VEC(Candidate) Candidates;

/* Each completes a plan from plan_begin. plan_search keeps the best of the candidates, and adds all
 * that compiled to `tried`, in the arena. plan_follow compiles the one that it is given. */
bool plan_search(Arena *arena, Plan *plan, Candidates *tried, Error *error);
bool plan_follow(Arena *arena, Plan *plan, Candidate candidate, Error *error);

enum { MOST_RIVALS = 3 };

/* Plans that the estimate cannot tell apart for sure, so that they are worth timing. The first is
 * the one that plan_search keeps. */
typedef struct {
    Candidate items[MOST_RIVALS];
    int count;
} Rivals;

/* For a plan from plan_begin, which is left as it is. Only a graph that trains under ENGINE_AUTO
 * has more than one. */
bool plan_find_rivals(const Plan *plan, Rivals *rivals, Error *error);
