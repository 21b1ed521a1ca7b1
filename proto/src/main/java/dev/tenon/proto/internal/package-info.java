/** The formats that clients and coordinators share. Not public API. */
@NullMarked
package dev.tenon.proto.internal;

import org.jspecify.annotations.NullMarked;
