/** Keeps undone values out of MyBatis's caches. */
@NullMarked
package dev.tenon.spring.internal.mybatis;

import org.jspecify.annotations.NullMarked;
