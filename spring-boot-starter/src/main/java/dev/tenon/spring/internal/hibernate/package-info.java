/** Keeps undone values out of Hibernate's persistence contexts and second-level cache. */
@NullMarked
package dev.tenon.spring.internal.hibernate;

import org.jspecify.annotations.NullMarked;
