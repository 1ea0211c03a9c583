#include "data/layouts/one_file.h"

#include "data/layouts/roles.h"
#include "formats/format.h"

static bool add_members(const DataContext *cx, const char *path, Bytes bytes, Sources *sources)
{
    Npz npz;
    if (!npz_parse(cx->scratch, path, bytes, &npz, cx->error))
        return false;
    Sources members = {0};
    Names fields = data_spec_field_names(cx->scratch, cx->spec);
    VEC_EACH (member, npz) {
        SplitId split = split_or_train(role_of(member->key).split);
        const char *field = npz.count == 1 ? "x" : NULL;
        VEC_EACH (name, fields)
            field = role_names_field(member->key, *name) ? *name : field;
        if (!field)
            continue;
        const Source *rival = sources_find(members, split, field);
        if (rival)
            return context_fail(cx, "%s: both '%s' and '%s' could be %s; keep only one", path,
                                rival->member->key, member->key, field);
        source_add(cx, &members, split, field, member->name)->member = member;
    }
    VEC_EACH (member, members)
        VEC_PUSH(cx->scratch, *sources, *member);
    return members.count ||
           context_fail(
               cx,
               "%s: its arrays (%s) are not named as x and y, x_train and y_train, or "
               "train_images and train_labels; rename them, or list them under data.fields",
               path, role_member_keys(cx->scratch, npz));
}

bool one_file_sources(const DataContext *cx, const char *path, Sources *sources)
{
    Arena content = {0};
    Bytes bytes = {0};
    bool ok = format_read(&content, path, &bytes, cx->error);
    Format format = ok ? format_of(bytes) : FORMAT_OTHER;
    if (format == FORMAT_ZIP) {
        arena_adopt(cx->scratch, &content);
        return add_members(cx, path, bytes, sources);
    }
    Source *source = source_add(cx, sources, SPLIT_TRAIN, format == FORMAT_TEXT ? NULL : "x", path);
    source->arena = content;
    source->content = bytes;
    if (format == FORMAT_CIFAR)
        source_add(cx, sources, SPLIT_TRAIN, "y", path);
    return ok;
}
