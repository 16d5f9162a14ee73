"""Questions and passages on which an export is calibrated, and others on which it is then tested."""

CALIBRATION = (
    (
        "How much notice does the tenant have to give?",
        "4.2 Termination. Either party may end this lease by giving ninety (90) days' written notice, unless "
        "the Tenant is in arrears. The deposit of $12,500.00 is returned by 31 March 2027, less any repairs.",
    ),
    (
        "Does the claim follow from the text? Answer yes or no. Claim: the drug lowered blood pressure.",
        "In a randomised trial of 1,204 adults, systolic pressure fell by 8.3 mmHg (95% CI 6.1-10.5; "
        "p < 0.001) against placebo. No effect on mortality was seen, and nausea was more common in women.",
    ),
    (
        "who built the first bridge over the river",
        "The town grew around a ford. Its first bridge was raised by Flemish masons in the 14th century "
        'and washed away in 1771; a visitor called the new one "the finest in the north". Why? Nobody knows!',
    ),
    (
        "Wie wird der Server gestartet?",
        "# Setup\n\n- Run `make install`, then open http://localhost:8080/admin.\n- Set MAX_RETRIES=3.\n\n"
        "| port | use |\n| 443 | TLS |\n\nDer Dienst startet automatisch. 服务会自动启动。",
    ),
)

TESTS = (
    ("When is the invoice due?", "Invoices are payable within 30 days."),
    (
        "Is it true that the pump must be primed before use?",
        "Before the first use, fill the pump housing with clean water and close the valve. Running the pump "
        "dry for more than a minute damages the seal, which the warranty does not cover.",
    ),
    (
        "What do the birds eat in winter?",
        "The marsh covers 340 hectares and floods twice a year. Geese arrive in October and feed "
        "on eelgrass until it runs out, when they move inland to fields of winter wheat. Farms are paid "
        "for the damage. By April the flocks have gone, and the marsh is left to nesting terns.",
    ),
)
