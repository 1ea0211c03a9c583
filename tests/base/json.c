#include "base/json.h"

#include "base/numbers.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

TEST(parses_and_writes_back)
{
    static const struct {
        const char *why, *text, *written;
    } cases[] = {
        {"white space goes", " { \"a\" : [ 1 , true , null ] , \"b\" : { } }\n",
         "{\"a\":[1,true,null],\"b\":{}}"},
        {"numbers keep their value", "[0,-0.5,1E3,1e-7,0.1,9007199254740992]",
         "[0,-0.5,1000,1e-07,0.1,9007199254740992]"},
        {"escapes are undone and made again", "\"\\\"\\\\\\/\\n\\t\\u001b\"",
         "\"\\\"\\\\/\\n\\t\\u001B\""},
        {"a surrogate pair is one character", "\"\\u00e9\\u20ac\\ud83d\\ude00\"",
         "\"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\""},
        {"siblings follow nested values", "[[[1],[]],{\"\":[2]},3]", "[[[1],[]],{\"\":[2]},3]"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        const Json *value = NULL;
        Error error;
        Text text = {.arena = arena};
        CHECK_OK(json_parse(arena, cases[i].text, strlen(cases[i].text), &value, &error), error);
        json_put_value(&(JsonWriter){.text = &text}, NULL, value);
        CHECK_STRING(text_string(&text), cases[i].written);
    }
}

TEST(refuses_what_is_not_json)
{
    char *deep = memset(arena_alloc(arena, 100000, 1), '[', 99999);
    const struct {
        const char *text, *message;
    } cases[] = {
        {"", "end of file"},     {"{\"a\":1", "end of file"},     {"[1,]", "at byte 4"},
        {"{a:1}", "string"},     {"1 2", "end of file expected"}, {"NaN", "invalid token"},
        {"[1e999]", "overflow"}, {"\"\\u0000\"", "u0000"},        {"\"\xc0\x80\"", "byte 0xc0"},
        {deep, "depth"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%.20s", cases[i].text);
        const Json *value = NULL;
        Error error;
        CHECK(!json_parse(arena, cases[i].text, strlen(cases[i].text), &value, &error));
        CHECK_CONTAINS(error.message, cases[i].message);
    }
}

TEST(output_is_valid_whatever_it_is_given)
{
    Text text = {.arena = arena};
    JsonWriter writer = {.text = &text};
    json_begin_object(&writer, NULL);
    json_put_number(&writer, "nan", NAN);
    json_put_float(&writer, "inf", INFINITY);
    json_put_float(&writer, "short", 0.1F);
    json_put_integer(&writer, "long", INT64_MIN);
    json_put_string(&writer, "\"", "caf\xe9");
    json_end_object(&writer);
    CHECK_STRING(text_string(&text), "{\"nan\":null,\"inf\":null,\"short\":0.1,"
                                     "\"long\":-9223372036854775808,\"\\\"\":\"caf\ufffd\"}");
}

TEST(accessors_take_anything)
{
    const char text[] = "{\"a\":[2.5,3]}";
    const Json *value = NULL;
    Error error;
    CHECK_OK(json_parse(arena, text, strlen(text), &value, &error), error);
    CHECK_INT(json_integer(json_at(json_get(value, "a"), 1), -1), 3);
    CHECK_INT(json_integer(json_at(json_get(value, "a"), 0), -1), -1);
    CHECK_INT(json_integer(json_at(json_get(value, "a"), 2), -1), -1);
    CHECK_STRING(json_string(json_get(json_get(value, "a"), "b"), "none"), "none");
}
