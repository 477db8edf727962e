"""`meterwatch federate`: the server, one home's client, or all of them on one machine."""

from pathlib import Path
from typing import Annotated, Any

import typer

from meterwatch.commands.file_options import FileFlags, OptionalFiles, with_file_flags
from meterwatch.commands.options import Config, Models, Seed, Timezone
from meterwatch.errors import InputError, SettingsError

app = typer.Typer()


def _server(text: str, **limits: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Server", **limits)


def _client(text: str, **limits: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Client", **limits)


@app.command()
@with_file_flags
def federate(
    file_flags: FileFlags,
    out: Annotated[Path, typer.Option(help="The model is written to OUT/nilm, for --models OUT.")],
    files: OptionalFiles = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="On one machine, also train alone and centrally.")
    ] = False,
    tls_ca: Annotated[Path | None, typer.Option(help="Turns TLS on: the authority's PEM.")] = None,
    clients: Annotated[int | None, _server("Be the server, for this many homes.", min=1)] = None,
    listen: Annotated[str, _server("Where to listen.", metavar="HOST:PORT")] = "127.0.0.1:8089",
    rounds: Annotated[int, _server("Rounds of averaging.", min=1)] = 50,
    fraction: Annotated[float, _server("The share of homes in a round.", min=0.01, max=1)] = 1.0,
    batch_size: Annotated[int, _server("Windows in a home's batch.", min=1, max=512)] = 6,
    epochs: Annotated[int, _server("Passes over a home's data in a round.", min=1)] = 5,
    timeout_seconds: Annotated[float, _server("How long to wait for a home.", min=1)] = 900,
    tls_cert: Annotated[Path | None, _server("The server's certificate, as PEM.")] = None,
    tls_key: Annotated[Path | None, _server("Its private key, as PEM.")] = None,
    join: Annotated[str | None, _client("Be a client of this server.", metavar="HOST:PORT")] = None,
    tuning_steps: Annotated[int, _client("Batches that personalise the model.", min=1)] = 300,
    withhold_labels: Annotated[
        float, _client("Leave this share to self-labelling; the paper's is 0.6.", min=0, max=1)
    ] = 0.0,
    seed: Seed = 0,
    models: Models = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Train the appliance model across homes that share only weights.

    With files alone, the server and a client for each home all run on this machine.
    """
    if bool(files) == bool(clients) or (join and clients):
        raise SettingsError(
            "give FILE... to run everything here, --clients N to be the server, or FILE and --join"
            " to be a client"
        )
    if compare and (join or clients):
        raise SettingsError("--compare needs every home's files, so it cannot go with a role")
    tls = [tls_ca, tls_cert, tls_key]
    if any(tls) and not (all(tls) if clients else join and tls == [tls_ca, None, None]):
        raise SettingsError(
            "for TLS the server takes --tls-ca, --tls-cert and --tls-key, and a client --tls-ca"
        )

    from detectors.nilm import folders
    from detectors.nilm.federation import client, server
    from detectors.nilm.federation.plan import Plan
    from detectors.nilm.homes import gridded_homes
    from detectors.runtime import model_folder
    from meterwatch.progress import console
    from meterwatch.settings import load_settings
    from producers.files import read_power

    settings = load_settings(config, models=models, timezone=timezone)
    start = model_folder("nilm", settings.models)
    plan = Plan(rounds, fraction, batch_size, epochs, seed, timeout_seconds)
    if start.resolve() == (out / "nilm").resolve() and not join:
        raise SettingsError("--out would overwrite the pre-trained model in --models")
    out.mkdir(parents=True, exist_ok=True)
    if clients:
        pems = (tls_ca, tls_cert, tls_key) if tls_ca and tls_cert and tls_key else None
        console.print(f"Waiting at {listen} for {clients} homes.")
        shared = server.serve(folders.load(start), plan, listen, lambda: clients, pems)
        folders.save(shared, out / "nilm")
        return

    frames = list(read_power(files or [], file_flags.options(settings)))
    homes = gridded_homes(frames, settings.max_kw * 1000, labelled=False)
    if join:
        if len(homes) > 1:
            raise InputError(f"a client is one home, and these files hold {len(homes)}")
        client.join(homes[0], join, out, tls_ca, withhold_labels, tuning_steps)
        return

    import msgspec

    from dashboards import appliances as display
    from detectors.nilm.federation import local
    from detectors.nilm.model import hop_slots

    flags = ["--tuning-steps", str(tuning_steps), "--withhold-labels", str(withhold_labels)]
    histories = local.run_federation(frames, start, plan, out, flags)
    figure = display.blank_figure(out / "rounds.png")
    display.draw_rounds(figure, histories)
    figure.savefig(out / "rounds.png")
    hop = hop_slots(settings.power_lag_minutes)
    figures = local.held_out_figures(homes, list(histories), start, out, hop)
    if compare:
        for name, rivals in local.rival_figures(homes, start, plan, withhold_labels, hop).items():
            figures[name] |= rivals
    (out / "figures.json").write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
    print(display.home_tables(figures))
