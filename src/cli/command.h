/* The commands. A new one is a file that defines a Command, and a line here and in commands.c. */
#pragma once

#include "base/version.h"
#include "cli/arguments.h"
#include "cli/display.h"
#include "train/device.h"

/* What a command works with. It lasts until the process ends. */
typedef struct {
    Arena *arena;
    Arguments arguments;
    bool json;
    Display display;
    Device device;
    World *world;      /* of a data-parallel job, which main leaves */
    int signal;        /* set by a command that a signal stopped in good order */
    const char *usage; /* to show after the error, if the arguments were wrong */
} Invocation;

typedef struct {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *details; /* whole lines */
    Syntax syntax;
    bool (*run)(Invocation *invocation, Error *error);
} Command;

extern const Command train_command, check_command, eval_command, bench_command, predict_command,
    generate_command, export_command, sweep_command, report_command, draft_command, init_command,
    info_command, reference_command;

/* Only a sweep runs this one, so it is in no list. */
extern const Command sweep_worker_command;

/* NULL past the last. */
const Command *command_at(int index);
/* NULL if there is none of that name. */
const Command *command_find(const char *name);
/* Joins the other ranks, if mpirun or srun has started any. Only the first of them prints. */
bool command_join_world(Invocation *invocation, Error *error);
/* The result of a command that makes one file: its path, or with --json an event that has it. */
void command_tell_written(const Invocation *invocation, const char *event, const char *path);
/* "Usage: nntrain NAME ...", in lines that fit 80 columns. */
const char *command_usage(Arena *arena, const Command *command);
/* The help of a command, or for NULL of the program. */
const char *command_help(Arena *arena, const Command *command);
