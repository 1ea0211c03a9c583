#include "base/suggest.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

/* What PyTorch and its neighbours call things, where the spelling is no guide. */
static const struct {
    const char *theirs, *ours;
} synonyms[] = {
    /* Layers */
    {"Linear", "dense"},
    {"nn.Linear", "dense"},
    {"Sequential", "sequence"},
    {"AdaptiveAvgPool2d", "global_avg_pool"},
    {"AdaptiveMaxPool2d", "global_max_pool"},
    {"GlobalAveragePooling1D", "global_avg_pool"},
    {"GlobalAveragePooling2D", "global_avg_pool"},
    {"view", "reshape"},
    {"Unflatten", "reshape"},
    {"swish", "silu"},
    {"positional_encoding", "positions"},
    {"positional_embedding", "positions"},
    {"patch_embedding", "patches"},
    /* Their options */
    {"out_features", "units"},
    {"hidden_size", "units"},
    {"out_channels", "filters"},
    {"embedding_dim", "size"},
    {"scale_factor", "size"},
    {"kernel", "size"},
    {"p", "rate"},
    {"num_layers", "repeat"},
    {"nhead", "heads"},
    {"num_key_value_heads", "key_heads"},
    {"dim_feedforward", "hidden"},
    {"rope", "rotary"},
    {"return_sequences", "output"},
    {"kaiming_uniform", "he_uniform"},
    {"kaiming_normal", "he_normal"},
    {"xavier_uniform", "glorot_uniform"},
    {"xavier_normal", "glorot_normal"},
    /* Losses and metrics */
    {"criterion", "loss"},
    {"NLLLoss", "cross_entropy"},
    {"binary_cross_entropy", "bce"},
    {"binary_cross_entropy_with_logits", "bce"},
    {"L1Loss", "mae"},
    {"SmoothL1Loss", "huber"},
    {"acc", "accuracy"},
    {"f1_score", "f1"},
    {"r2_score", "r2"},
    /* Training */
    {"learning_rate", "lr"},
    {"max_norm", "clip_norm"},
    {"gradient_clip_val", "clip_norm"},
    {"scheduler", "schedule"},
    {"lr_scheduler", "schedule"},
    {"OneCycleLR", "one_cycle"},
    {"step_size", "every"},
    {"gamma", "factor"},
    {"eta_min", "min_lr"},
    {"num_epochs", "epochs"},
    {"max_epochs", "epochs"},
    {"gradient_accumulation_steps", "accumulate"},
    {"early_stopping", "early_stop"},
    {"float32", "fp32"},
    {"bfloat16", "bf16"},
    {"pretrained", "weights"},
    {"r", "rank"},
    {"target_modules", "match"},
    /* Data */
    {"root", "path"},
    {"val_split", "holdout"},
    {"validation_split", "holdout"},
    {"test_size", "holdout"},
    {"block_size", "window"},
    {"seq_len", "window"},
    {"window", "lookback"},
    {"transform", "augment"},
    {"transforms", "augment"},
    {"RandomCrop", "translate"},
    {"RandomResizedCrop", "resized_crop"},
    {"RandomRotation", "rotate"},
    {"RandomErasing", "cutout"},
    /* Commands and flags */
    {"fit", "train"},
    {"test", "eval"},
    {"infer", "predict"},
    {"forecast", "predict"},
    {"summary", "check"},
    {"tune", "sweep"},
    {"search", "sweep"},
    {"-o", "--out"},
    {"--out", "-o"},
    {"--output", "-o"},
    {"--label", "--target"},
    {"--horizon", "--forecast"},
    {"--model", "--from"},
    {"--max-new-tokens", "--tokens"},
    {"--cv", "--folds"},
};

const char *synonym_of(const char *word)
{
    for (int i = 0; i < COUNT_OF(synonyms); i++)
        if (words_alike(word, synonyms[i].theirs))
            return synonyms[i].ours;
    return NULL;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with their neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i && j) {
                best = min64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min64(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = min64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate)
{
    const char *word = suggestion->word;
    int word_length = (int)strnlen(word, LONGEST_WORD + 1);
    int length = (int)strnlen(candidate, LONGEST_WORD + 1);
    if (word_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    const char *synonym = synonym_of(word);
    bool is_synonym = synonym && strcmp(synonym, candidate) == 0;
    int distance = is_synonym ? 0 : edit_distance(word, word_length, candidate, length);
    int longer = (int)max64(word_length, length);
    int shorter = (int)min64(word_length, length);
    bool slip = distance <= (longer + 1) / 3;
    /* Other tools' names often contain ours: kernel_size, conv2d. */
    bool part = shorter >= 3 && (strcasestr(word, candidate) || strcasestr(candidate, word));
    if ((slip || part) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion)
{
    return suggestion->best ? arena_format(arena, "; did you mean '%s'?", suggestion->best) : "";
}

const char *suggest(Arena *arena, const char *word, const char *const *candidates, int count)
{
    Suggestion suggestion = {.word = word};
    for (int i = 0; i < count; i++)
        suggestion_offer(&suggestion, candidates[i]);
    return suggestion_text(arena, &suggestion);
}

static const char *skip_separators(const char *text)
{
    while (*text == '_' || *text == '-')
        text++;
    return text;
}

bool words_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_separators(a);
        b = skip_separators(b);
        if (!same_letter(*a, *b))
            return false;
        if (!*a)
            return true;
    }
}
