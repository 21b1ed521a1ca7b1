package dev.tenon.spring.internal.messaging.stream;

import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The routers of one binder's bindings. Bindings with equal settings share a router, so that a dynamic destination costs
 * nothing and keeps its order when Stream binds it again.
 *
 * <p>Any router of a resource may deliver any of its messages. So bindings share the binder's resource unless they reach
 * the broker differently, and each resource has a router from the start-up on.
 */
public final class BindingRouters<T extends BrokerPostProcessor.SendRouter> {
    /** Stands for the bindings that have no settings of their own. */
    public static final String ANY_BINDING = "tenon";

    private static final int MAX_ROUTERS = 100;

    private record Key(String resource, Map<String, ?> settings) {}

    private final BrokerPostProcessor broker;
    private final String binder;
    private final Predicate<String> affectsDelivery;
    private final Map<String, Map<String, ?>> deliverySettings = new HashMap<>();
    private final Map<Key, T> made = new HashMap<>();

    /** @param affectsDelivery picks the settings that decide where and whether a prepared message can be published */
    public BindingRouters(BrokerPostProcessor broker, String binder, Predicate<String> affectsDelivery) {
        this.broker = broker;
        this.binder = binder;
        this.affectsDelivery = affectsDelivery;
    }

    /**
     * Makes a router if the binding needs a resource of its own. Declare {@link #ANY_BINDING} first.
     *
     * @param factory takes the resource's name
     */
    public synchronized void declare(String binding, Map<String, ?> settings, Function<String, T> factory) {
        Map<String, ?> delivery = deliveryPart(settings);
        if (!delivery.equals(deliverySettings.get(ANY_BINDING))) {
            deliverySettings.put(binding, delivery);
            add(new Key(resourceOf(binding), settings), factory);
        }
    }

    public synchronized T routerFor(String binding, Map<String, ?> settings, Function<String, T> factory)
            throws UncoveredBindingException {
        Map<String, ?> delivery = deliveryPart(settings);
        String owner = delivery.equals(deliverySettings.get(binding)) ? binding : ANY_BINDING;
        if (!delivery.equals(deliverySettings.get(owner))) {
            throw new UncoveredBindingException("Its address, credentials or size limit are not known at start-up, so"
                    + " nothing would deliver its messages after a restart. Declare the binding and these settings in"
                    + " the application's properties.");
        }
        Key key = new Key(resourceOf(owner), settings);
        T router = made.get(key);
        if (router != null) {
            return router;
        }
        if (made.size() >= MAX_ROUTERS) {
            throw new UncoveredBindingException("The bindings of its binder already have " + MAX_ROUTERS
                    + " different producer settings. Give dynamic destinations the same settings, and name their"
                    + " serializers by class.");
        }
        return add(key, factory);
    }

    private T add(Key key, Function<String, T> factory) {
        T router = factory.apply(key.resource());
        broker.add(router);
        made.put(key, router);
        return router;
    }

    private String resourceOf(String binding) {
        return broker.resourceOfBinder(binding.equals(ANY_BINDING) ? binder : binder + "." + binding);
    }

    private Map<String, ?> deliveryPart(Map<String, ?> settings) {
        return settings.entrySet().stream()
                .filter(setting -> setting.getValue() != null && affectsDelivery.test(setting.getKey()))
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
}
