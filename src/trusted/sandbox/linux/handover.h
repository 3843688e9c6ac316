/* GOING: use base/file.h and trusted/sandbox/child.h */
#pragma once

#include <sys/socket.h>

#include "base/file.h"
#include "trusted/sandbox/child.h"

#define handover_pair fd_socket_pair
#define handover_send fd_send
#define handover_receive fd_receive
#define handover_fail child_fail
#define handover_failure child_failed
