#pragma once

#define NNTRAIN_VERSION "0.2.0"
