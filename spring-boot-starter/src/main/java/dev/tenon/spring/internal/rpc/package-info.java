/** Carries the xid in and out over gRPC and Dubbo. */
@NullMarked
package dev.tenon.spring.internal.rpc;

import org.jspecify.annotations.NullMarked;
