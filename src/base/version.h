#pragma once

#define NNTRAIN_VERSION "0.1.0"
