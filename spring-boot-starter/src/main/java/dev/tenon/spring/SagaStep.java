package dev.tenon.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a singleton bean's method a step of a saga: it commits at once, and if the current global transaction rolls
 * back, its compensation is called with a copy of its arguments, after those of all later steps in any service. All
 * else is as for {@link Tcc}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface SagaStep {
    /** A method of this bean with the same parameter types. It is called directly, not through the bean's proxy. */
    String compensation();

    /** As {@link Tcc#name}. */
    String name() default "";

    /** As {@link dev.tenon.tcc.TccAction.Builder#external}. */
    boolean external() default false;

    /** As {@link Tcc#resource}. */
    String resource() default "";
}
