/** What clients and coordinators share, above all the formats. Not public API. */
@NullMarked
package dev.tenon.proto.internal;

import org.jspecify.annotations.NullMarked;
