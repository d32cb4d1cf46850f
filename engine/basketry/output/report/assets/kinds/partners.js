{% include "kinds/rules.js" %}
